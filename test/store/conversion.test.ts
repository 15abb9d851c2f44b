/** What becomes of each kind of slot that the released builds left in a store. */
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { stall, useApi } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { BIN, brief, job } from '../support/project.ts';
import { buildRelease } from '../support/release.ts';
import { useRouter } from '../support/routed.ts';
import { readTables } from '../support/tables.ts';
import { like } from '../support/watched.ts';

const DAILY = '0 9 * * *';

async function useOld(release, manifest) {
  const receiver = await useApi((_, response) => response.end('ok'));
  const whole = (changes) => ({ defaults: { retries: 0 }, ...manifest, ...changes });
  const { api, project } = await setUpInProcess(whole(), { DISPATCH_ALERT_URL: receiver.url });
  project.bin = `${await buildRelease(release)}/bin/dispatch`;
  return {
    api,
    project,
    receiver,
    upgrade(changes) {
      project.bin = BIN;
      if (changes) project.setManifest(whole(changes));
    },
    alerts: () => receiver.requests.splice(0).flatMap(({ body }) => JSON.parse(body).text.split('\n')),
    /** Of a job's runs that have a slot, as `day state`. */
    async states(name) {
      const { dispatch_job_runs } = await readTables(project);
      const runs = dispatch_job_runs.filter(({ job_id, slot }) => job_id === name && slot !== null);
      const dayOf = (at) => new Date(at).getUTCDate();
      return runs
        .sort((a, b) => a.slot - b.slot)
        .map(({ first_slot, slot, state, is_wanted }) => {
          const days = first_slot ? `${dayOf(first_slot)}-${dayOf(slot)}` : dayOf(slot);
          return `${days} ${is_wanted ? state : 'closed'}`;
        });
    },
  };
}

test.each([true, false])(
  'each slot keeps its state, and status its problems (history: %s)',
  async (enabled) => {
    const others = [
      job('missed', DAILY),
      job('stoodIn', DAILY),
      job('known', DAILY),
      job('failing', '0,1 11 * * *'),
      job('cured', '0 11 10 * *'),
      job('report', '30 11 10 * *', { after: ['cured'] }),
      job('later', '1 11 10 * *', { retries: 1, idempotent: true }),
      job('early', '0 11 12 * *', { schedule_policy: { roll: 'preceding', offset: -2 } }),
      job('crashed', '2 11 10 * *', { lane: 'other' }),
    ];
    const old = await useOld('1.1.0', {
      history: { enabled },
      jobs: [...others, job('payroll', '0 11 10 * *')],
    });
    const { api, project } = old;
    const { handle } = api;
    // Nothing ticks from Thursday the 5th until Tuesday the 10th.
    await project.tick('2026-03-05 11:01:01');
    await project.tick('10:30:01');
    for (const words of ['--job stoodIn', 'ack known']) await project.run(words, { at: '10:30:30' });
    api.handle = (request, response) => {
      if (request.job === 'later') response.writeHead(429, { 'retry-after': '1200' }).end();
      else response.writeHead(['failing', 'cured'].includes(request.job) ? 500 : 200).end();
    };
    await project.tick('11:00:01');
    await project.tick('11:01:01');
    api.handle = handle;
    await project.run('--job cured', { at: '11:01:30' });
    const call = stall(api, 'crashed');
    const crashing = project.start(['--once'], { at: '11:02:01' });
    await call.reached();
    crashing.kill('SIGKILL');
    await crashing;
    api.handle = handle;

    const problems = async () =>
      (await project.json('status', { at: '11:02:30' })).problems
        .filter(({ job_name }) => job_name !== 'crashed')
        // Only today's release counts a job's failed slots.
        .map(({ slots, message, ...rest }) => ({ ...rest, message: message.replace('1 slot, ', '') }));
    const before = await problems();
    expect(before.map(({ code, job_name }) => `${code} ${job_name}`)).toEqual([
      'job-missed missed',
      'job-failed failing',
      'job-failed later',
    ]);
    old.alerts();
    api.requests.length = 0;

    old.upgrade({ jobs: [...others, job('payroll', '0 11 12 * *')] });
    expect(await problems()).toEqual(before);
    expect(await project.tick('11:02:20')).toEqual(['crashed FAIL interrupted']);
    expect(await problems()).toEqual(before);
    expect(old.alerts().sort()).toEqual(like(/schedule of payroll has changed/, /crashed is failing/));

    const outage = ['6 missed', '7-8 closed'];
    expect(await old.states('missed')).toEqual([...outage, '9-10 missed']);
    expect(await old.states('stoodIn')).toEqual([...outage, '9 missed', '10 passed']);
    const { summary } = await project.json('explain stoodIn --at 2026-03-10T09:00', { at: '11:03:00' });
    expect(summary).toMatch(/^It counts as passed: .*a manual run at 2026-03-10T10:30:30/);
    const backfill = await project.json('backfill missed --from 2026-03-06 --dry-run', { at: '11:03:00' });
    expect(backfill.records.map(({ date }) => date)).toEqual(['2026-03-06', '2026-03-09', '2026-03-10']);

    expect(await project.tick('11:20:01')).toEqual([]);
    expect(await project.tick('11:30:01')).toEqual(['report PASS ok', 'later PASS ok']);
    expect(await project.tick('2026-03-12 11:00:01')).toContain('payroll SKIP superseded');
    expect(api.jobs().filter((name) => name !== 'failing')).toEqual(['report', 'later']);
  },
);

test('release 1.0.0 noted no missed slot, so its lost slots can be backfilled and are no problem', async () => {
  const old = await useOld('1.0.0', { jobs: [job('a', DAILY)] });
  await old.project.tick('2026-03-05 09:00:01');
  await old.project.tick('10:30:01');
  old.upgrade();
  await old.project.tick('10:31:01');
  expect(await old.states('a')).toEqual(['5 passed', '6 missed', '7-8 closed', '9-10 missed']);
  expect([(await old.project.json('status', { at: '10:31:30' })).problems, old.alerts()]).toEqual([[], []]);
});

test.each(['1.0.0', '1.1.0'])('a recovery that %s could not send is alerted once', async (release) => {
  const old = await useOld(release, { jobs: [job('a')] });
  const { api, project, receiver } = old;
  const { handle } = api;
  api.handle = (_, response) => response.writeHead(500).end();
  await project.tick('10:00:01');
  api.handle = handle;
  receiver.stop();
  await project.tick('10:01:01');
  await receiver.restart();
  old.alerts();
  old.upgrade();
  await project.tick('10:02:01');
  await project.tick('10:03:01');
  expect(old.alerts()).toEqual([expect.stringContaining('a recovered')]);
});

test('a call that was in doubt is settled by its receipt', async () => {
  let finish;
  const handler = (_, response) => {
    finish = () => response.end('{"ok":true}');
  };
  const { url } = await useRouter({ 'GET /a': handler }, { receipts: 'memory' });
  const old = await useOld('1.1.0', {
    guard: { path: '/_dispatch' },
    jobs: [job('a', DAILY, { timeout: '1s' })],
  });
  old.project.setEnv({ DEV_CRON_BASE_URL: url });
  expect(await old.project.tick('09:00:01')).toEqual(['a FAIL timeout']);
  finish();
  old.upgrade();
  expect(await old.project.json('--once', { at: '09:01:01' })).toMatchObject([
    { state: 'passed', settled_by: 'receipt' },
  ]);
});

test('two records of one slot both stay in the history, and the call stands for the slot', async () => {
  const old = await useOld('1.1.0', { jobs: [job('a', DAILY)] });
  const { project } = old;
  await project.tick('09:00:01');
  // As `store copy` left the slots of two hosts.
  const store = new Database(project.path('.runtime/dispatch.db'));
  store.exec(`CREATE TEMP TABLE twin AS SELECT * FROM dispatch_runs;
    UPDATE twin SET id = 0, run_id = 'twin', outcome = 'SKIP', reason = 'misfire', attempts = 0, started_at = NULL,
      first_scheduled_at = scheduled_at;
    INSERT INTO dispatch_runs SELECT * FROM twin`);
  store.close();
  const before = await project.json('history');
  old.upgrade();
  await project.tick('09:01:01');
  expect([brief(before), await project.json('history')]).toMatchObject([
    ['a PASS ok', 'a SKIP misfire'],
    before,
  ]);
  expect(await old.states('a')).toEqual(['10 passed']);
});

test('a claim whose record has gone may have run, so a backfill leaves it', async () => {
  const old = await useOld('1.1.0', { history: { enabled: false }, jobs: [job('a', DAILY)] });
  const { project } = old;
  for (const at of ['2026-03-09 09:00:01', '09:00:01']) await project.tick(at);
  old.upgrade();
  await project.tick('09:01:01');
  expect([await old.states('a'), await project.json('history')]).toEqual([['9 unknown', '10 passed'], []]);
  const { left } = await project.json('backfill a --from 2026-03-09', { at: '09:02:00' });
  expect(left.map(({ reason }) => reason)).toEqual(['may-have-run', 'passed']);
  const { summary } = await project.json('explain a --at 2026-03-09T09:00', { at: '09:02:00' });
  expect(summary).toContain('It counts as unknown: it was claimed');
});

test('a restore that the older release has outlived makes no later slot unknown', async () => {
  const old = await useOld('1.1.0', { jobs: [job('a')] });
  const { project } = old;
  const oldBin = project.bin;
  await project.tick('10:00:01');
  await project.run('store backup backup.db');
  project.bin = BIN;
  expect(await project.run('store restore backup.db', { at: '10:00:30' })).toMatchObject({ code: 0 });
  project.bin = oldBin;
  await project.tick('10:03:01');
  old.upgrade();
  expect(await project.tick('10:04:01')).toEqual(['a PASS ok']);
  expect(await old.states('a')).toEqual(['10 passed', '10-10 missed', '10 passed', '10 passed']);
});
