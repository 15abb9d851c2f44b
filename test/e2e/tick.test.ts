import { existsSync, readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { brief, job, shipped, TOKEN } from '../support/project.ts';

const always = { schedule_policy: { mode: 'always' } };

describe('a tick', () => {
  test('calls what is due in manifest order, with the token, and records it alike everywhere', async () => {
    const { api, project } = await setUp([
      job('z'),
      job('later', '0 11 * * *'),
      job('한글', '0 10 * * *', { path: '/a?x=1', method: 'POST', body: { n: 1 } }),
    ]);
    const records = await project.json([], { at: '10:00:01' });

    expect(api.requests).toMatchObject([
      { method: 'GET', url: '/z' },
      { method: 'POST', url: '/a?x=1', body: '{"n":1}' },
    ]);
    expect(api.requests[0].headers).toMatchObject({
      'x-dev-cron-token': TOKEN,
      'x-dispatch-run-id': records[0].run_id,
      'x-dispatch-trigger': 'schedule',
      'x-dispatch-scheduled-at': '2026-03-10T10:00:00+09:00',
      'idempotency-key': expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    expect(records[0]).toEqual({
      run_id: expect.any(String),
      job_name: 'z',
      job_type: 'http',
      lane: 'main',
      host: expect.any(String),
      trigger: 'schedule',
      scheduled_at: '2026-03-10T10:00:00+09:00',
      due_at: '2026-03-10T10:00:00+09:00',
      period_start: '2026-03-10T09:59:00+09:00',
      period_end: '2026-03-10T10:00:00+09:00',
      params: null,
      started_at: '2026-03-10T10:00:01+09:00',
      finished_at: '2026-03-10T10:00:01+09:00',
      duration_ms: 0,
      state: 'passed',
      outcome: 'PASS',
      reason: 'ok',
      slots: 1,
      first_scheduled_at: null,
      attempts: 1,
      http_status: 200,
      result: null,
      error: null,
      error_message: null,
      error_code: null,
      request_id: null,
      settled_by: null,
      policy_mode: 'workday',
      date: '2026-03-10',
      country: 'KR',
      timezone: 'Asia/Seoul',
      should_run: true,
    });
    expect(project.log()).toEqual(records);
    expect(await project.json('history')).toEqual(records.toReversed());
  });

  test('leaves only private files, and the token in none of them', async () => {
    const { project } = await setUp([job('a')]);
    await project.tick('10:00:01');
    const files = readdirSync(project.path('.runtime')).map((name) => `.runtime/${name}`);
    expect(files).toEqual(
      expect.arrayContaining(['.runtime/dispatch.db', '.runtime/dispatch.log', '.runtime/main.lock']),
    );
    expect(['.runtime', ...files].map((name) => statSync(project.path(name)).mode & 0o777)).toEqual([
      0o700,
      ...files.map(() => 0o600),
    ]);
    expect(files.filter((name) => project.read(name).includes(TOKEN))).toEqual([]);
  });

  test('goes on after a failure, exits 1, and with --quiet prints only that', async () => {
    const { api, project } = await setUp([job('a'), job('b')]);
    api.handle = ({ job }, response) => response.writeHead(job === 'a' ? 500 : 200).end();
    expect(await project.run('--quiet', { at: '10:00:01' })).toEqual({
      code: 1,
      stdout: expect.stringMatching(/^.*FAIL +a +http-status.*$/),
      stderr: expect.stringMatching(/^.* a is failing: .*$/),
    });
    expect(api.jobs()).toEqual(['a', 'b']);
  });

  test('runs nothing from a manifest with any error, and logs why', async () => {
    const { api, project } = await setUp([job('a'), job('b', '0 0 30 2 *')]);
    expect(await project.run([], { at: '10:00:01' })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/dispatch.yaml:\d+: .*never fires/),
    });
    expect([api.requests, project.log()]).toMatchObject([[], [{ event: 'manifest-refused' }]]);
  });

  test('in production sends x-cron-token, and leaves out what that manifest turns off', async () => {
    const { api, project } = await setUp(shipped('production'), {}, 'CRON_');
    await project.tick('00:00:01');
    expect(api.jobs()).toHaveLength(8);
    expect(api.jobs()).not.toContain('checkMember');
    expect(api.requests[0].headers).toMatchObject({ 'x-cron-token': TOKEN });
    expect(api.requests[0].headers).not.toHaveProperty('x-dev-cron-token');
  });

  test.each([
    ['true', 'PASS ok', 'PASS ok'],
    ['manual', 'SKIP destructive-disabled', 'PASS ok'],
    ['false', 'SKIP destructive-disabled', 'SKIP destructive-disabled'],
  ])('with the destructive gate at %s', async (gate, scheduled, manual) => {
    const { project } = await setUp([job('a', '1m', { destructive: true })], {
      DEV_CRON_DESTRUCTIVE_ENABLED: gate,
    });
    expect(await project.tick('10:00:01')).toEqual([`a ${scheduled}`]);
    expect(brief(await project.json('--job a --force'))).toEqual([`a ${manual}`]);
  });
});

describe('slots', () => {
  test('B keeps its 13:00 slot while A takes 70 s', async () => {
    const { api, project } = await setUp([job('a', '0 13 * * *'), job('b', '0 13 * * *')]);
    api.handle = ({ job }, response) => setTimeout(() => response.end(), job === 'a' ? 7000 : 0);
    const under = ['faketime', '-f', '@2026-03-10 04:00:01 x10'];
    const [a, b] = await project.json([], { under, env: { TZ: 'UTC' } });
    expect(a.duration_ms).toBeGreaterThan(69_000);
    expect(b).toMatchObject({ outcome: 'PASS', scheduled_at: '2026-03-10T13:00:00+09:00' });
  });

  test('13:00 runs once when the 12:59 tick holds the lock into that minute', async () => {
    const { api, project } = await setUp([job('slow', '59 12 * * *'), job('b', '0 13 * * *')]);
    const slow = stall(api, 'slow');
    const first = project.run([], { from: '12:59:55' });
    await slow.reached();
    const second = project.run([], { from: '13:00:01' });
    setTimeout(slow.release, 6000);
    expect([(await first).code, (await second).code, api.jobs()]).toEqual([0, 0, ['slow', 'b']]);
  });

  test('two ticks in one minute make one request', async () => {
    const { api, project } = await setUp([job('a')]);
    expect([await project.tick('10:00:01'), await project.tick('10:00:30'), api.jobs()]).toEqual([
      ['a PASS ok'],
      [],
      ['a'],
    ]);
  });

  test('three days off make one run, and one misfire with the count', async () => {
    const { project } = await setUpInProcess([job('a')]);
    await project.tick('10:00:01');
    expect(await project.json([], { at: '2026-03-13 10:00:01' })).toMatchObject([
      {
        reason: 'misfire',
        slots: 3 * 1440 - 1,
        first_scheduled_at: '2026-03-10T10:01:00+09:00',
        scheduled_at: '2026-03-13T09:59:00+09:00',
      },
      { reason: 'ok', scheduled_at: '2026-03-13T10:00:00+09:00' },
    ]);
  });

  test.each([
    ['skip', '10:01:00', 'PASS ok'],
    ['skip', '10:01:01', 'SKIP misfire'],
    ['run-once', '11:00:00', 'PASS ok'],
    ['run-once', '11:00:01', 'SKIP misfire'],
  ])('under %s, 10:00 found at %s is %s', async (policy, at, result) => {
    const { project } = await setUpInProcess([job('a', '0 10 * * *', { misfire: { policy } })]);
    await project.tick('09:59:01');
    expect(await project.tick(at)).toEqual([`a ${result}`]);
  });

  test('a schedule changed to an hour that has passed waits for tomorrow', async () => {
    const { project } = await setUpInProcess([job('a', '0 5 * * *')]);
    await project.tick('05:00:01');
    project.setManifest([job('a', '0 6 * * *')]);
    expect([await project.tick('06:30:01'), await project.tick('2026-03-11 06:00:01')]).toEqual([
      [],
      ['a PASS ok'],
    ]);
  });

  test('a job that was disabled makes no records, and comes back with no backlog', async () => {
    const { project } = await setUpInProcess([job('a')]);
    await project.tick('10:00:01');
    project.setEnv({ DEV_CRON_ENABLED: false });
    expect(await project.tick('10:01:01')).toEqual([]);
    project.setEnv({ DEV_CRON_ENABLED: true });
    expect(await project.tick('12:00:01')).toEqual(['a PASS ok']);
  });

  test('one tick in 2098 brings a warning, and costs neither jobs nor history', async () => {
    const { project } = await setUpInProcess([job('a', '1m', always)]);
    for (const at of ['10:00:01', '10:01:01', '2098-01-01 00:00:01']) await project.tick(at);
    const after = await project.run([], { at: '10:03:01' });
    expect(after).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('PASS'),
      stderr: expect.stringContaining('Check the clock'),
    });
    const history = (await project.json('history')).map(
      ({ scheduled_at, reason, slots }) => `${scheduled_at.slice(0, 16)} ${reason} ${slots}`,
    );
    expect(history.sort()).toEqual([
      '2026-03-10T10:00 ok 1',
      '2026-03-10T10:01 ok 1',
      '2026-03-10T10:02 misfire 1',
      '2026-03-10T10:03 ok 1',
      '2098-01-01T00:00 ok 1',
    ]);
  });

  test('a clock set back by hours repeats no slot, even with history off', async () => {
    const { api, project } = await setUpInProcess({ history: { enabled: false }, jobs: [job('a')] });
    for (const at of ['10:00:01', '13:00:01']) await project.tick(at);
    expect(await project.run([], { at: '10:00:30' })).toEqual({
      code: 0,
      stdout: '',
      stderr: expect.stringContaining('Check the clock'),
    });
    expect([api.jobs(), await project.json('history')]).toEqual([['a', 'a'], []]);
    expect(await project.tick('10:01:01')).toEqual(['a PASS ok']);
  });

  test('retention prunes what is older than retention_days', async () => {
    const { project } = await setUpInProcess({
      history: { retention_days: 2 },
      jobs: [job('a', '0 10 * * *')],
    });
    for (const day of ['10', '11', '12', '13']) await project.tick(`2026-03-${day} 10:00:01`);
    await project.tick('2026-03-13 10:01:01');
    expect((await project.json('history')).map(({ date }) => date)).toEqual([
      '2026-03-13',
      '2026-03-12',
      '2026-03-11',
    ]);
  });
});

describe('dates', () => {
  test.each(['UTC', 'America/Los_Angeles'])("are Seoul's on a host in %s", async (TZ) => {
    const { project } = await setUp([job('a', '5 0 * * *')]);
    expect(await project.json([], { at: '2026-02-16 00:05:01', env: { TZ } })).toMatchObject([
      { date: '2026-02-16', reason: 'holiday', should_run: false },
    ]);
  });

  test("are the slot's, and not the tick's", async () => {
    const { project } = await setUpInProcess([job('a', '59 23 * * *')]);
    await project.tick('2026-02-18 23:58:01');
    expect(await project.tick('2026-02-19 00:01:01')).toEqual(['a SKIP holiday']);
  });

  test('give each kind of day its own reason', async () => {
    const days = { schedule_policy: { mode: 'always', days: ['mon'] } };
    const blackout = { schedule_policy: { mode: 'always', blackout_ranges: [{ start: '2026-03-14' }] } };
    const { project } = await setUpInProcess([
      job('a'),
      job('b', '1m', days),
      job('c', '1m', blackout),
      job('d', '1m', always),
    ]);
    expect(await project.tick('2026-03-14 10:00:01')).toEqual([
      'a SKIP weekend',
      'b SKIP off-day',
      'c SKIP blackout',
      'd PASS ok',
    ]);
  });

  test.each([
    ['run', 'PASS  a  ok'],
    ['skip', 'SKIP  a  calendar-unknown'],
  ])('in an unknown year follow when_unknown: %s, with a warning', async (when_unknown, line) => {
    const { project } = await setUpInProcess({ calendar: { when_unknown }, jobs: [job('a')] });
    expect(await project.run([], { at: '2090-03-07 10:00:01' })).toMatchObject({
      stdout: expect.stringContaining(line),
      stderr: expect.stringContaining('2090'),
    });
  });
});

describe('--job', () => {
  test('runs in manifest order whatever the schedule, and takes no slot that is still ahead', async () => {
    const { api, project } = await setUpInProcess([job('a', '0 10 * * *'), job('b', '0 0 1 1 *')]);
    expect(await project.json('--job b --job a', { at: '09:59:00' })).toMatchObject([
      { job_name: 'a', trigger: 'manual', scheduled_at: null },
      { job_name: 'b' },
    ]);
    expect(api.requests[0].headers['x-dispatch-trigger']).toBe('manual');
    expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
  });

  test('exits 3 when skipped; --force overrides the calendar and enabled: false, but not the switch', async () => {
    const { project } = await setUpInProcess([job('a'), job('off', '1m', { enabled: false })]);
    const at = '2026-02-16 10:00';
    const codes = async (...all) =>
      Promise.all(all.map(async (words) => (await project.run(words, { at })).code));
    expect(await codes('--job a', '--job off', '--job a --job off --force')).toEqual([3, 3, 0]);
    project.setEnv({ DEV_CRON_ENABLED: false });
    expect(await codes('--job a --force')).toEqual([3]);
  });

  test('with a mistyped name runs nothing, and offers the nearest', async () => {
    const { api, project } = await setUpInProcess([job('checkMatch')]);
    expect(await project.run('--job checkMatch --job chekMatch')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean "checkMatch"'),
    });
    expect(api.requests).toEqual([]);
  });
});

test('--dry-run shows what the tick then does, and writes nothing', async () => {
  const { api, project } = await setUpInProcess([job('a'), job('b', '1m', { destructive: true })]);
  expect(await project.json('--dry-run', { at: '10:00:01' })).toMatchObject([
    { outcome: 'RUN' },
    { outcome: 'SKIP' },
  ]);
  expect([api.requests, existsSync(project.path('.runtime'))]).toEqual([[], false]);

  await project.tick('10:00:01');
  const essence = (records) =>
    records.map(({ job_name, scheduled_at, slots, outcome }) => [
      job_name,
      scheduled_at,
      slots,
      outcome.replace('RUN', 'PASS'),
    ]);
  expect(essence(await project.json('--dry-run', { at: '10:05:01' }))).toEqual(
    essence(await project.json([], { at: '10:05:01' })),
  );
  expect(await project.json('--dry-run --at 2026-03-10T10:05')).toHaveLength(2);
});
