/** Ticks that start and cannot do their work: `status` says so, and the receiver hears of it once, and of its end. */
import { chmodSync, closeSync, cpSync, openSync, renameSync, rmSync, symlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { stall, useApi, useSandbox } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { firstLine, job, ROOT, seoul } from '../support/project.ts';
import { failing, like, useWatched } from '../support/watched.ts';

const DAILY = job('a', '0 10 * * *');
const FENCE = { held_by: 'dispatcher', lock_name: 'fence', synthetic_roots_sql: 'SELECT 0' };
const FENCE_URL = { DEV_CRON_FENCE_URL: 'mysql://user@127.0.0.1:1/never-reached' };

function zeroIndex(project) {
  const path = project.path('.runtime/dispatch.db');
  const database = new Database(path);
  const page = database
    .prepare("SELECT rootpage FROM sqlite_master WHERE name = 'dispatch_job_runs_by_outcome_id'")
    .pluck()
    .get();
  const size = database.pragma('page_size', { simple: true });
  database.close();
  const fd = openSync(path, 'r+');
  writeSync(fd, Buffer.alloc(size), 0, size, (page - 1) * size);
  closeSync(fd);
}

const storeCheck = async (project) => (await project.json('doctor')).find(({ check }) => check === 'store');

test('a zeroed page of an index fails status and doctor, and is alerted once', async () => {
  const { project, tick, ticks, status } = await useWatched([job('a')]);
  await tick('10:00:01');
  expect(await storeCheck(project)).toMatchObject({
    status: 'ok',
    message: expect.stringContaining('is undamaged'),
  });
  zeroIndex(project);
  expect(await ticks('10:01:01', 3)).toEqual(like(/^Ticks fail: .*damaged.*`dispatch doctor`/));
  expect((await status()).problems).toMatchObject([
    { code: 'tick-failing', since: '2026-03-10T10:01:01+09:00' },
  ]);
  expect(await storeCheck(project)).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('damaged'),
  });
});

test('doctor fails a store that is read-only', async () => {
  const { project, tick } = await useWatched([job('a')]);
  await tick('10:00:01');
  chmodSync(project.path('.runtime/dispatch.db'), 0o400);
  expect(await storeCheck(project)).toMatchObject({
    status: 'fail',
    fix: expect.stringContaining('chmod 600'),
  });
});

test('a chunk of the build that is missing fails status, and is alerted', async () => {
  const { project, messages, problems } = await useWatched({ fence: FENCE, jobs: [job('a')] }, FENCE_URL);
  for (const part of ['bin', 'dist', 'package.json'])
    cpSync(join(ROOT, part), project.path(part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), project.path('node_modules'));
  rmSync(project.path('dist/cli/mysql2.js'));
  const clock = ['--require', join(ROOT, 'test/support/clock.cjs')];
  const env = { PATH: '/usr/bin:/bin', TEST_CLOCK: String(seoul('10:00:01')) };
  await execa(process.execPath, [...clock, 'bin/dispatch'], {
    cwd: project.dir,
    env,
    extendEnv: false,
    reject: false,
  });
  expect([messages, await problems('10:00:30')]).toEqual([
    like(/Ticks fail: .*mysql2\.js/),
    ['tick-failing'],
  ]);
});

test('ticks that all die on the way fail status', async () => {
  const { api, project } = await setUpInProcess([job('a')]);
  const call = stall(api, 'a');
  for (let minute = 0; minute < 5; minute++) {
    const tick = project.start([], { at: `10:0${minute}:01` });
    await call.reached(minute + 1);
    tick.kill('SIGKILL');
    await tick;
  }
  const { problems } = await project.json('status', { at: '10:04:30' });
  expect(problems[0]).toMatchObject({
    code: 'tick-failing',
    message: expect.stringContaining('none has ended'),
  });
});

test('a refused manifest is alerted when it opens and closes, and no failing job seems to recover meanwhile', async () => {
  const { api, project, tick, ticks, edit } = await useWatched([DAILY]);
  api.handle = failing;
  await tick('10:00:01');
  project.setManifest('jobs: [');
  expect(await ticks('10:01:01', 3)).toEqual(
    like(/^The configuration is refused.*dispatch\.yaml:1.*`dispatch validate`/),
  );
  edit([DAILY]);
  expect(await ticks('10:04:01', 2)).toEqual(like(/^The configuration is accepted again/));
});

test('a store that is down is alerted once, then daily, and when it is back', async () => {
  const { project, tick, ticks } = await useWatched([job('a', '0 0 1 1 *')]);
  await tick('10:00:01');
  const path = project.path('.runtime/dispatch.db');
  renameSync(path, `${path}.good`);
  project.write('.runtime/dispatch.db', 'not a database, but long enough to have a header');
  expect(await ticks('10:01:01', 3)).toEqual(like(/The store .* failed/));
  expect(await tick('2026-03-11 10:01:01')).toEqual(like(/^Reminder: .*The store .* failed/));
  renameSync(`${path}.good`, path);
  expect(await ticks('2026-03-11 10:02:01', 2)).toEqual(like(/^Ticks do their work again/));
});

test('a full disk is alerted once, and so is its end, with the slot that it cost', async () => {
  const { project, messages } = await useWatched([DAILY]);
  const { sh, under } = await useSandbox(project);
  await sh('mkdir .runtime && mount -t tmpfs -o size=2m,mode=700 tmpfs .runtime');
  await project.tick('09:58:01', { under });
  await sh('cat /dev/zero >.runtime/filler; true');
  for (const at of ['09:59:01', '10:00:01']) await project.run([], { at, under });
  expect(messages).toEqual(like(/disk may be full/));
  const { problems } = await project.json('status', { at: '10:00:30', under });
  expect(problems.map(({ message }) => message)).toEqual(like(/disk may be full/));
  await sh('rm .runtime/filler');
  await project.tick('11:30:01', { under });
  expect(messages.slice(1)).toEqual(like(/a was missed: no tick ran.*\n.*Ticks do their work again/));
});

test('with no runtime directory to remember in, the trouble is alerted each quarter of an hour', async () => {
  const { project, tick } = await useWatched([DAILY]);
  project.write('.runtime', 'a file');
  const lines = [];
  for (const minute of ['01', '14', '15', '16', '20', '30']) lines.push(await tick(`10:${minute}:01`));
  expect(lines).toEqual([[], [], like(/runtime directory/), [], [], like(/runtime directory/)]);
});

test('the heartbeat passes behind hold and behind a call in its time-out, and fails behind one past it', async () => {
  const monitor = await useApi();
  const { api, project } = await setUpInProcess([job('a', '1m', { timeout: '3m', retries: 0 })], {
    DISPATCH_HEARTBEAT_URL: `${monitor.url}/ping`,
  });
  const busyTick = async (at) => [(await project.run('--wait 0s', { at })).code, monitor.requests.at(-1).url];
  const call = stall(api, 'a');
  const first = project.start([], { at: '10:00:01' });
  await call.reached();
  expect([await busyTick('10:02:01'), await busyTick('10:04:01')]).toEqual([
    [75, '/ping'],
    [75, '/ping/fail'],
  ]);
  call.release();
  await first;

  const hold = project.start(['hold', '--', 'sh', '-c', 'echo held; exec cat'], {
    at: '10:05:00',
    stdin: 'pipe',
  });
  await firstLine(hold);
  expect(await busyTick('10:20:01')).toEqual([75, '/ping']);
  const problems = async (at) => (await project.json('status', { at })).problems.map(({ code }) => code);
  expect([await problems('10:20:30'), await problems('10:36:00')]).toEqual([[], ['no-tick', 'lock-overdue']]);
});

test('holiday data that are about to end are alerted once, though only some ticks look at them', async () => {
  const calendar = { country: 'none', ics: ['days.ics'] };
  const { project, ticks } = await useWatched({ calendar, jobs: [job('a', '0 0 1 1 *')] });
  const event = ['BEGIN:VEVENT', 'UID:1', 'DTSTART;VALUE=DATE:20261225', 'SUMMARY:Christmas', 'END:VEVENT'];
  project.write('days.ics', ['BEGIN:VCALENDAR', 'VERSION:2.0', ...event, 'END:VCALENDAR', ''].join('\r\n'));
  expect(await ticks('2026-10-02 23:58:01', 5)).toEqual(like(/end on 2026-12-31/));
});
