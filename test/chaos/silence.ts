/** Every fault at once, each coming and going, with a receiver that hears the alerts. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startApi } from '../support/api.ts';
import { createSandbox } from '../support/sandbox.ts';
import { tallyAlerts } from './alerts-tally.ts';
import { FROM, MANIFEST, MINUTE, openArena, PERIODS } from './arena.ts';

/** Each of `size` minutes has a tick, unless cron is the fault. */
export async function silence(size) {
  const heard = [];
  const on = new Set();
  const faults = {};
  const receiver = await startApi(({ body }, response) => {
    const { text } = JSON.parse(body);
    if (on.has('with no receiver') || text.length > 2000) return response.writeHead(400).end();
    heard.push({ at: arena.now(), text });
    response.end();
  });
  const arena = await openArena({ variables: { DISPATCH_ALERT_URL: receiver.url } });
  const { api, random } = arena;
  const [host] = arena.hosts;
  const { sh, under, remove } = await createSandbox(host.dir);
  const manifest = { ...MANIFEST, defaults: { ...MANIFEST.defaults, retries: 0 } };
  const switches = {
    'with no API': [api.stop, api.restart],
    'with a broken manifest': [() => host.setManifest('jobs: ['), () => host.setManifest(manifest)],
    'on a full disk': [() => sh('cat /dev/zero >.runtime/filler; true'), () => sh('rm .runtime/filler')],
    'with no receiver': [],
    'with no cron': [],
    'of SIGKILLs': [],
  };
  const toggle = (fault) => {
    const [begin, end] = switches[fault];
    if (on.delete(fault)) return end?.();
    on.add(fault);
    return begin?.();
  };

  try {
    await sh('mkdir .runtime && mount -t tmpfs -o size=16m,mode=700 tmpfs .runtime');
    // To enter the process namespace nsenter would fork, and a SIGKILL would reach only the parent.
    arena.under = under.filter((word) => !word.startsWith('--pid='));
    host.setManifest(manifest);
    // Drawn before the first call, which draws too, so that the seed fixes when each fault comes and goes.
    const draws = Array.from({ length: size }, () =>
      Object.keys(switches).map((fault) => [fault, random(1)]),
    );
    const life = await arena.calmTick();
    await toggle('of SIGKILLs');
    for (const [round, chances] of draws.entries()) {
      arena.advance(MINUTE);
      for (const [fault, chance] of chances)
        if (round > 0 && chance < (on.has(fault) ? 0.3 : 0.07)) await toggle(fault);
      for (const fault of on) faults[`minutes ${fault}`] = (faults[`minutes ${fault}`] ?? 0) + 1;
      if (on.has('with no cron')) continue;
      const tick = arena.tick();
      const kill = () => on.has('of SIGKILLs') && tick.kill('SIGKILL');
      arena.duringCall = round % 2 === 0 ? kill : undefined;
      if (round % 2 === 1) await Promise.race([sleep(life / 3 + random(life)), tick]).then(kill);
      if ((await tick).signal === 'SIGKILL') faults.SIGKILLs = (faults.SIGKILLs ?? 0) + 1;
    }
    for (const fault of [...on]) await toggle(fault);
    const upTo = arena.now() + MINUTE;
    const { slots, calls, reasons, ...wrong } = await arena.finish();

    // With no job left to add to them, the daily reminder brings the last counts.
    host.setManifest({ jobs: [] });
    for (const ms of [0, 25 * 60 * MINUTE]) {
      arena.advance(ms);
      await arena.calmTick();
    }
    const records = await host.json('history --limit 100000', { under });
    const counts = tallyAlerts({
      slots: Object.fromEntries(
        Object.entries(PERIODS).map(([job, period]) => [
          job,
          Array.from({ length: (upTo - FROM) / period + 1 }, (_, index) => FROM + index * period),
        ]),
      ),
      requests: api.requests.map(({ job, headers }) => ({
        job,
        slot: Date.parse(headers['x-dispatch-scheduled-at']),
      })),
      inDoubt: records
        .filter(({ reason }) => reason === 'interrupted')
        .map((each) => ({ job: each.job_name, slot: Date.parse(each.scheduled_at) })),
      heard,
    });
    return {
      ...wrong,
      'not alerted': counts.notAlerted,
      slots,
      calls,
      reasons,
      faults: { ...faults, 'lost slots': counts.lost, messages: heard.length },
    };
  } finally {
    receiver.stop();
    await remove();
    await arena.close();
  }
}
