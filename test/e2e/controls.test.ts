import { userInfo } from 'node:os';
import { describe, expect, test } from 'vitest';
import { stall, useDatabase, usePostgres } from '../support/fixtures.ts';
import { inTurn, setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

const mysql = useDatabase();
const postgres = usePostgres();

// The queries are written once, so each test takes one engine. With no server, that is SQLite.
describe('controls', () => {
  const open = async (manifest, server) =>
    setUpInProcess(manifest, { DISPATCH_STORE_URL: await server?.create() });

  test('a slot inside a pause is skipped, even if no tick comes until after the resume', async () => {
    const { project } = await open([job('a', '0 10 * * *')]);
    await project.tick('08:59:01');
    await project.run('pause', { at: '09:00' });
    expect((await project.run('resume', { at: '10:30' })).stdout).toMatch(
      /09:00:00\+09:00 until .*10:30:00.*\nNext run: a at 2026-03-11T10:00/s,
    );
    expect(await project.tick('10:30:01')).toEqual(['a SKIP paused']);
  });

  test('a pause needs no lock, and stops the next call of a running tick', async () => {
    const { api, project } = await open([job('a'), job('b'), job('c')], mysql);
    const call = stall(api, 'a');
    const tick = project.tick('10:00:01');
    await call.reached();
    expect((await project.run('pause b', { at: '10:00:01' })).code).toBe(0);
    call.release();
    expect(await tick).toEqual(['a PASS ok', 'c PASS ok']);
    // Its slot was due before the pause, which only delays it.
    await project.run('resume b', { at: '10:00:30' });
    expect(await project.tick('10:00:40')).toEqual(['b PASS ok']);
  });

  test('a pause shows in list, next, --dry-run and status, and ends by itself', async () => {
    const { project } = await open([job('a', '1h')]);
    const at = '09:30';
    expect((await project.run('pause a --until 1h', { at })).stdout).toMatch(
      /until 2026-03-10T10:30:00\+09:00.\nNext run: a at 2026-03-10T11:00/,
    );
    expect(await project.json('list', { at })).toMatchObject([
      { state: 'paused', next_run: '2026-03-10T11:00:00+09:00' },
    ]);
    expect(await project.json('next --count 2', { at })).toMatchObject([
      { reason: 'paused' },
      { should_run: true },
    ]);
    expect(await project.json('--dry-run', { at: '10:00:01' })).toMatchObject([{ reason: 'paused' }]);
    expect(await project.json('status', { at })).toMatchObject({
      warnings: [{ code: 'paused', job_name: 'a' }],
    });
    expect(await project.tick('11:00:01')).toEqual(['a PASS ok']);
  });

  test('resuming one job says so when all are still paused', async () => {
    const { project } = await open([job('a')]);
    await project.run('pause');
    expect((await project.run('resume a')).stdout).toMatch(
      /no pause of its own.\na is still paused by .*\nNo run is coming/,
    );
  });

  test("blackouts are added, listed and removed, and the manifest's stay", async () => {
    const { project } = await open(
      {
        blackout_ranges: [{ start: '2026-04-01' }],
        jobs: [job('a'), job('b')],
      },
      postgres,
    );
    expect(
      (await project.run('blackout add 2026-03-10..2026-03-11 --job a --note 이전', { at: '09:00' })).stdout,
    ).toMatch(
      /blackout 1 for a, from 2026-03-10T00:00:00\+09:00 until 2026-03-12T00:00:00\+09:00.\nNext run: a at 2026-03-12T00:00/,
    );
    expect(await project.json('blackout list')).toMatchObject([
      { id: 1, note: '이전' },
      { id: null, source: 'manifest' },
    ]);
    expect(await project.tick('10:00:01')).toEqual(['a SKIP blackout', 'b PASS ok']);
    expect([
      (await project.run('blackout remove 1')).code,
      (await project.run('blackout remove 1')).code,
    ]).toEqual([0, 2]);
    expect(await project.tick('10:01:01')).toEqual(['a PASS ok', 'b PASS ok']);
  });

  test('a policy is overridden key by key, obeyed, and reset', async () => {
    const { project } = await open([job('a', '0 10 * * *')], mysql);
    await project.run('policy a --mode always');
    await project.run('policy a --days 토');
    expect(await project.json('policy a')).toMatchObject({ mode: 'always', days: ['sat'], overridden: true });
    expect([await project.tick('2026-03-13 10:00:01'), await project.tick('2026-03-14 10:00:01')]).toEqual([
      ['a SKIP off-day'],
      ['a PASS ok'],
    ]);
    await project.run('policy a --reset');
    expect(await project.json('policy a')).toMatchObject({ mode: 'workday', days: null, overridden: false });
  });

  test('the audit has who, from where, before and after, and nothing of what was refused', async () => {
    const { project } = await open([job('a')], postgres);
    const note = `'); DROP TABLE dispatch_audit; -- \\ ? 😀`;
    await project.run(['pause', 'a', '--note', note], { env: { SUDO_USER: 'deploy' } });
    await project.run('policy a --mode always');
    for (const words of [
      'pause nosuch',
      'pause --until 2020-01-01',
      'policy a --days someday',
      'blackout add 2026-03-10..2026-03-01',
    ]) {
      expect((await project.run(words)).code).toBe(2);
    }
    expect(await project.json('audit')).toMatchObject([
      {
        action: 'policy',
        user: userInfo().username,
        source: 'cli',
        before: { mode: 'workday' },
        after: { mode: 'always' },
      },
      {
        action: 'pause',
        user: expect.stringMatching(/^deploy \(sudo/),
        job_name: 'a',
        before: null,
        after: { note },
      },
    ]);
  });

  test('hold waits for a running round, keeps every lane still, passes on the status, and slots are caught up', async () => {
    const { api, project } = await open([job('a'), job('b', '1m', { lane: 'other' })], mysql);
    const call = stall(api, 'a');
    const tick = project.tick('10:00:01');
    await call.reached();
    expect(await project.run('hold --wait 0s -- echo ran')).toMatchObject({ code: 75, stdout: '' });

    const hold = project.start(['hold', '--', 'sh', '-c', 'echo holding; read line; exit 7'], {
      stdin: 'pipe',
    });
    call.release();
    await Promise.all([tick, new Promise((resolve) => hold.stdout.once('data', resolve))]);
    expect(await project.run('--wait 0s', { at: '10:01:01' })).toMatchObject({
      code: 75,
      stdout: '',
      stderr: expect.stringContaining('dispatch hold'),
    });
    hold.stdin.end('\n');
    expect((await hold).exitCode).toBe(7);
    expect((await project.tick('10:01:30')).sort()).toEqual(['a PASS ok', 'b PASS ok']);
    expect((await project.run('hold -- no-such-program')).code).toBe(127);
  });

  test('everything can be paused, and the history read, while the manifest is broken', async () => {
    const { project } = await open([job('a')]);
    await project.tick('10:00:01');
    project.setManifest([job('a', 'nonsense')]);
    expect((await project.run('pause', { at: '10:00:30' })).code).toBe(0);
    expect(brief(await project.json('history'))).toEqual(['a PASS ok']);
    project.setManifest([job('a')]);
    expect(await project.tick('10:01:01')).toEqual(['a SKIP paused']);
  });

  test('explain tells each fate of a slot apart, from what real ticks stored', async () => {
    const { api, project } = await open([job('a', '2m')], postgres);
    await project.tick('10:00:01');
    await project.run('pause a --until 1m --note migration', {
      at: '10:01:30',
      env: { SUDO_USER: 'deploy' },
    });
    await project.tick('10:02:01');
    project.setManifest([job('a', 'nonsense')]);
    await project.run([], { at: '10:06:01' });
    const explained = async (time, at = '11:00') => {
      const { answer, summary } = await project.json(['explain', 'a', '--at', `2026-03-10 ${time}`], { at });
      return `${answer}: ${summary}`;
    };
    expect(await explained('10:06')).toMatch(/^manifest-refused: .*nonsense/);

    project.setManifest([job('a', '2m')]);
    const call = stall(api, 'a');
    const manual = project.run('--job a', { at: '10:07:00' });
    await call.reached();
    await project.run('--wait 0s', { at: '10:08:01' });
    call.release();
    await manual;
    expect(await explained('10:08')).toMatch(/^lock-busy: .*a manual run/);
    await project.tick('10:10:01');
    project.setManifest([job('a', '2m', { enabled: false })]);
    await project.tick('10:12:01');
    project.setManifest([job('a', '2m')]);
    await project.tick('10:14:01');
    // Today's manifest has a slot every minute, and must not colour the past.
    project.setManifest([job('a', '1m', { schedule_policy: { days: ['sat'] } })]);

    const times = ['10:00', '10:01', '10:02', '10:04', '10:05', '10:06', '10:08', '10:12'];
    expect(await inTurn(times, explained)).toEqual(
      [
        /^ran/,
        /^not-due/,
        /^skipped: .*paused by deploy.*migration/,
        /^no-tick: .*10:02:01/,
        /^not-due/,
        /^ran: It ran at .*10:07:00/,
        /^lock-busy/,
        /^disabled/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(await project.json('explain a --at 2026-03-10T10:01', { at: '11:00' })).toMatchObject({
      previous_slot: '2026-03-10T10:00:00+09:00',
      next_slot: '2026-03-10T10:02:00+09:00',
    });
  });
});

test('explain names the holiday, rule by rule, before the day and after it', async () => {
  const { api, project } = await setUpInProcess([job('a', '0 9 * * *')]);
  const on = (date, at) => project.json(`explain a --at ${date}`, { at });
  const holiday = { rule: 'calendar', passed: false, detail: expect.stringContaining('설날') };
  expect(await on('2026-02-17', '2026-02-01 00:00')).toMatchObject({
    answer: 'will-skip',
    rules: expect.arrayContaining([holiday]),
  });
  expect(await on('2026-02-19', '2026-02-01 00:00')).toMatchObject({ answer: 'will-run' });
  expect(await on('2026-02-17', '2026-02-17 09:00:00')).toMatchObject({ answer: 'pending' });
  await project.tick('2026-02-17 09:00:01');
  project.setManifest([job('a', '0 9 * * *', { schedule_policy: { mode: 'always' } })]);
  expect(await on('2026-02-17', '2026-02-20 00:00')).toMatchObject({
    answer: 'skipped',
    rules_from: 'record',
    rules: expect.arrayContaining([holiday]),
  });
  expect((await project.run('explain a', { at: '2026-02-17 12:00' })).stdout).toMatch(
    /OK +pause\n.*\n +SKIP +calendar: .*설날/,
  );

  const call = stall(api, 'a');
  project.start([], { at: '2026-02-18 09:00:01' });
  await call.reached();
  expect(await on('2026-02-18', '2026-02-18 09:00:05')).toMatchObject({ answer: 'running' });
});
