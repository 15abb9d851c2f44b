/** A counting server, and hosts whose clocks a scenario moves on, so that a day of ticks takes minutes. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startApi } from '../support/api.ts';
import { createProject, job, seoul, TOKEN } from '../support/project.ts';
import { tally } from './tally.ts';

export const MINUTE = 60_000;
export const FROM = seoul('10:00:00');
const JOBS = [
  job('a', '1m'),
  job('b', '20s'),
  job('c', '1m'),
  job('d', '2m'),
  job('e', '1m', { lane: 'other' }),
  job('f', '20s', { lane: 'other' }),
];
export const PERIODS = { a: MINUTE, b: 20_000, c: MINUTE, d: 2 * MINUTE, e: MINUTE, f: 20_000 };
export const MANIFEST = { defaults: { retries: 1, schedule_policy: { mode: 'always' } }, jobs: JOBS };

/** Numbers from 0 up to `limit`. The seed fixes the faults; where each one lands is up to the scheduler. */
export function seeded(seed) {
  let state = seed;
  return (limit) => {
    state = (state * 48_271) % 2_147_483_647;
    return (state / 2_147_483_647) * limit;
  };
}

/** `offsets` has a clock error for each host. */
export async function openArena({ offsets = [0], variables = {} } = {}) {
  const random = seeded(20_260_216);
  const open = new Set();
  const api = await startApi(async ({ job: name }, response) => {
    const { lane } = JOBS.find((each) => each.name === name);
    if ([...open].some((call) => call.lane === lane)) arena.overlaps++;
    const call = { lane };
    open.add(call);
    response.on('close', () => open.delete(call));
    await Promise.all([sleep(random(12)), arena.duringCall?.()]);
    open.delete(call);
    response.end();
  });
  const env = { DEV_CRON_BASE_URL: api.url, DEV_CRON_TOKEN: TOKEN, ...variables };
  const hosts = offsets.map((offset) => ({ offset, ...createProject(MANIFEST, env) }));
  let skew = FROM + 1000 - Date.now();

  const arena = {
    api,
    hosts,
    random,
    /** Calls that arrived while another of their lane was open. */
    overlaps: 0,
    /** A wrapper for every process. */
    under: [],
    now: () => Date.now() + skew,
    advance(ms) {
      skew += Math.round(ms);
    },
    tick: (host = hosts[0]) =>
      host.start(['--once', '--quiet'], { skew: skew + host.offset, under: arena.under }),
    /** A tick that nothing disturbs. It gives its length in milliseconds. */
    async calmTick() {
      const start = performance.now();
      const { exitCode, stderr } = await arena.tick();
      // With no webhook, alerts go to standard error.
      const errors = stderr.split('\n').filter((line) => line && !line.startsWith('[dispatch, '));
      if (exitCode > 1 || errors.length > 0)
        throw new Error(`an undisturbed tick ended with ${exitCode}: ${stderr}`);
      return performance.now() - start;
    },
    /** Lets one last tick recover what is open, and counts. */
    async finish() {
      arena.duringCall = undefined;
      arena.advance(MINUTE);
      const upTo = Date.now() + skew + hosts[0].offset;
      await arena.calmTick();
      const records = await hosts[0].json('history --limit 100000', { under: arena.under });
      const requests = api.requests.map(({ job, headers }) => ({
        job,
        slot: Date.parse(headers['x-dispatch-scheduled-at']),
      }));
      const reasons = {};
      for (const { reason } of records) reasons[reason] = (reasons[reason] ?? 0) + 1;
      const counts = tally({ periods: PERIODS, from: FROM, upTo, requests, records });
      return { ...counts, calls: requests.length, reasons };
    },
    async close() {
      api.stop();
      for (const host of hosts) await host.remove();
    },
  };
  return arena;
}
