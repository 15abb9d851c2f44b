/** Random histories of ticks, crashes, clock steps, pauses, edits and outages, against a plain model of the slots. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pause, resume } from '../../src/operate/pauses.ts';
import { withStore } from '../../src/store/open.ts';
import { applyChanges } from '../../src/store/tables/audit.ts';
import { useDatabase } from '../support/fixtures.ts';
import { createProject, job, seoul } from '../support/project.ts';
import { settingsIn, simulateTick } from '../support/simulation.ts';

const MINUTE = 60_000;
const PERIODS = { '20s': 20_000, '1m': MINUTE, '2m': 2 * MINUTE, '5m': 5 * MINUTE };
const REPLIES = {
  up: { outcome: 'PASS', reason: 'ok' },
  slow: { outcome: 'FAIL', reason: 'timeout' },
  down: { outcome: 'FAIL', reason: 'unreachable' },
  busy: { outcome: 'SKIP', reason: 'already-running' },
  maintenance: { outcome: 'SKIP', reason: 'maintenance' },
};

const name = fc.constantFrom('a', 'b', 'c');
const event = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      tickAfter: fc.constantFrom(0, 20_000, MINUTE, MINUTE, MINUTE, 7 * MINUTE, 70 * MINUTE),
    }),
  },
  { weight: 4, arbitrary: fc.record({ tickAfter: fc.constantFrom(0, MINUTE), crashAt: fc.nat(24) }) },
  fc.record({ setBack: fc.integer({ min: 1, max: 4 * MINUTE }) }),
  fc.record({ leap: fc.constant(5 * 1440 * MINUTE) }),
  fc.record({ api: fc.constantFrom('up', ...Object.keys(REPLIES)) }),
  fc.record({ job: fc.option(name), paused: fc.boolean() }),
  fc.record({
    job: name,
    edit: fc.oneof(
      fc.record({ schedule: fc.constantFrom(...Object.keys(PERIODS)) }),
      fc.record({ enabled: fc.boolean() }),
      fc.record({ lane: fc.constantFrom('main', 'other') }),
    ),
  }),
);

/** A process that dies at its `life`th step: before or after a commit, or before or after a request leaves. */
function mortal(sql, life) {
  const step = () => {
    if (life-- <= 0) throw new Error('killed');
  };
  const around =
    (work) =>
    async (...values) => {
      step();
      const result = await work(...values);
      step();
      return result;
    };
  const transaction = (work) => around(sql.transaction)((tx) => work(tx).finally(step));
  return { around, sql: { ...sql, transaction } };
}

async function play(events, variables, seen) {
  const jobs = { a: job('a', '1m'), b: job('b', '20s'), c: job('c', '2m', { lane: 'other' }) };
  const manifest = () => ({
    defaults: { retries: 1, schedule_policy: { mode: 'always' } },
    jobs: Object.values(jobs),
  });
  const project = createProject(manifest(), variables);
  let settings = settingsIn(project);
  const time = { now: seoul('10:00:01') };
  let [api, highest] = ['up', time.now];
  const delivered = [];
  /** The slots that must have a record, and for each job the instant from which its present schedule is known to hold. */
  const [owedAccount, since] = [new Set(), {}];

  const send = async ({ job, record }) => {
    if (api === 'up' || api === 'slow') delivered.push(`${job.name} ${record.slot.at}`);
    return REPLIES[api];
  };
  const rows = await withStore(settings, 'write', async ({ sql }) => {
    const tick = async (life = Infinity) => {
      const process = mortal(sql, life);
      const started = time.now;
      const entries = await simulateTick(settings, process.sql, time, process.around(send)).catch((error) => [
        { event: 'error', message: error.message },
      ]);
      const errors = entries.filter(({ event }) => event === 'error').map(({ message }) => message);
      expect(errors.filter((message) => message !== 'killed')).toEqual([]);
      return errors.length === 0 ? started : undefined;
    };
    const account = (started) => {
      for (const { name, schedule, enabled = true } of Object.values(jobs)) {
        if (!enabled) continue;
        since[name] ??= highest;
        const period = PERIODS[schedule];
        for (let slot = Math.floor(started / period) * period; slot > since[name]; slot -= period)
          owedAccount.add(`${name} ${slot}`);
      }
    };

    for (const { tickAfter, crashAt, setBack, leap, job, paused, edit, ...rest } of [
      ...events,
      { tickAfter: 10 * MINUTE },
    ]) {
      api = rest.api ?? api;
      if (setBack) time.now = Math.max(time.now - setBack, highest - 8 * MINUTE);
      if (leap) {
        time.now += leap;
        await tick();
        time.now = highest + 2 * MINUTE;
        highest = time.now;
        await tick();
      }
      if (paused !== undefined) {
        const author = { user: 'model', source: 'cli', host: 'h', now: time.now, timezone: 'Asia/Seoul' };
        await applyChanges(sql, author, paused ? pause(job, null, null) : resume(job));
      }
      if (edit) {
        Object.assign(jobs[job], edit);
        if (!edit.lane) delete since[job];
        project.setManifest(manifest());
        settings = settingsIn(project);
      }
      if (tickAfter !== undefined) time.now += tickAfter;
      const started = tickAfter === undefined ? undefined : await tick(crashAt);
      highest = Math.max(highest, time.now);
      if (started) account(started);
    }
    return sql.all('SELECT * FROM dispatch_runs');
  }).finally(project.remove);

  const accounted = rows.flatMap((row) => {
    seen[row.reason] = true;
    const slots = Array.from({ length: row.slots }, (_, back) => row.slot - back * PERIODS[row.schedule]);
    expect(slots.at(-1)).toBe(Date.parse(row.first_scheduled_at ?? row.scheduled_at));
    return slots.map((slot) => [`${row.job_name} ${slot}`, row.reason]);
  });
  const reasons = new Map(accounted);
  // What a leap judged lies days after the end of the story, where another leap may judge it again.
  const lived = accounted.map(([slot]) => slot).filter((slot) => slot.split(' ')[1] <= highest);
  expect(delivered.length, 'delivered twice').toBe(new Set(delivered).size);
  expect(lived.length, 'accounted for twice').toBe(new Set(lived).size);
  expect(
    [...owedAccount].filter((slot) => !reasons.has(slot)),
    'never accounted for',
  ).toEqual([]);
  expect(
    delivered.filter((slot) => !['ok', 'timeout', 'interrupted'].includes(reasons.get(slot))),
    'recorded as not run',
  ).toEqual([]);
}

const database = useDatabase();

test.each([
  ['SQLite', 150],
  ['MySQL', 20],
])('on %s, no slot is repeated, lost or misreported', async (engine, numRuns) => {
  const seen = {};
  const history = fc.array(event, { minLength: 10, maxLength: 40 });
  await fc.assert(
    fc.asyncProperty(history, async (events) =>
      play(events, engine === 'MySQL' ? { DISPATCH_STORE_URL: await database.create() } : {}, seen),
    ),
    { seed: 6, numRuns },
  );
  expect(Object.keys(seen)).toEqual(
    expect.arrayContaining(['ok', 'interrupted', 'misfire', 'paused', 'unreachable', 'already-running']),
  );
});
