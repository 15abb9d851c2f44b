import { once } from 'node:events';
import { createPool } from 'mysql2';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { startExampleApi } from '../../ops/demo/example-api.ts';
import { stall, useDatabase } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

const database = useDatabase();

async function fenced(jobs = [job('a')]) {
  const url = await database.create();
  await run(url, 'CREATE TABLE roots (id INT)');
  const fence = {
    held_by: 'dispatcher',
    lock_name: new URL(url).pathname,
    synthetic_roots_sql: 'SELECT COUNT(*) FROM roots',
  };
  const { api, project } = await setUpInProcess({ fence, jobs }, { DEV_CRON_FENCE_URL: url });
  const killHolder = async () => run(url, `KILL ${(await project.json('fence status')).connection_id}`);
  return { api, project, url, fence, killHolder };
}

test('the dispatcher holds the fence around a call, and a root stops even --force', async () => {
  const { api, project, url } = await fenced();
  const call = stall(api, 'a');
  const tick = project.tick('10:00:01');
  await call.reached();
  expect(await project.json('fence status')).toMatchObject({
    held: true,
    holder: expect.stringContaining('app@'),
    synthetic_roots: 0,
  });
  expect(await project.run('fence run -- echo ran')).toMatchObject({ code: 75, stdout: '' });
  call.release();
  expect(await tick).toEqual(['a PASS ok']);

  await run(url, 'INSERT INTO roots VALUES (1)');
  expect([await project.tick('10:01:01'), brief(await project.json('--job a --force')), api.jobs()]).toEqual([
    ['a SKIP maintenance'],
    ['a SKIP maintenance'],
    ['a'],
  ]);
  expect(
    await project.run(['fence', 'run', '--', 'sh', '-c', 'echo "$0"; exit 4', '--json $HOME']),
  ).toMatchObject({ code: 4, stdout: '--json $HOME' });
  expect(await project.json('fence status')).toMatchObject({ held: false, synthetic_roots: 1 });
});

test('a call during which the fence was lost is a failure, and is not made again', async () => {
  const { api, project, killHolder } = await fenced([job('a', '0 10 * * *')]);
  const call = stall(api, 'a');
  const tick = project.tick('10:00:01');
  await call.reached();
  await killHolder();
  call.release();
  expect([await tick, await project.tick('10:01:01')]).toEqual([['a FAIL fence-unavailable'], []]);
});

test('no retry is made once the fence is lost', async () => {
  const { api, project, killHolder } = await fenced([job('a', '1m', { idempotent: true })]);
  api.handle = async (_, response) => {
    if (api.requests.length === 1) await killHolder();
    response.writeHead(503).end();
  };
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([['a FAIL fence-unavailable'], ['a']]);
});

test('a database that refuses or does not answer fails the job uncalled, and shows no password', async () => {
  const { api, project, url } = await fenced();
  await database.signal('SIGSTOP');
  const silent = await project.tick('10:00:01').finally(() => database.signal('SIGCONT'));
  project.setEnv({ DEV_CRON_FENCE_URL: url.replace(/app:.*@/, 'app:hunter2@') });
  const refused = await project.run('--job a --force');
  expect([silent, refused, api.requests]).toMatchObject([
    ['a FAIL fence-unavailable'],
    { code: 1, stdout: expect.stringContaining('fence-unavailable') },
    [],
  ]);
  expect(JSON.stringify([refused, project.log(), await project.run('fence status')])).not.toContain(
    'hunter2',
  );
});

test('fence run ends its command, and what that started, when the lock is lost', async () => {
  const { project, killHolder } = await fenced();
  const child = project.start(['fence', 'run', '--', 'sh', '-c', 'echo in; sleep 600; echo survived']);
  await once(child.stdout, 'data');
  await killHolder();
  expect(await child).toMatchObject({
    exitCode: 1,
    stdout: 'in',
    stderr: expect.stringContaining('the lock was lost'),
  });
});

test('the record says so when the API and the dispatcher both take the fence', async () => {
  const { project, url, fence } = await fenced([job('a', '1m', { path: '/admin/cron/checkMatch' })]);
  const pool = createPool(url);
  const api = await startExampleApi({
    envFile: project.path('dispatch.env'),
    fence: { pool, lockName: fence.lock_name, syntheticRootsSql: 'SELECT 0' },
  });
  onTestFinished(() => [api.close(), pool.end()]);
  project.setEnv({ DEV_CRON_BASE_URL: api.url });
  expect(await project.json('--job a --force')).toMatchObject([
    { reason: 'maintenance', error: expect.stringContaining('held_by') },
  ]);
});

test('a slot that the fence stopped before its call stays pending', async () => {
  const { api, project, url } = await fenced([job('a', '0 10 * * *')]);
  await run(url, 'RENAME TABLE roots TO away');
  expect(await project.tick('10:00:01')).toEqual(['a FAIL fence-unavailable']);
  await run(url, 'RENAME TABLE away TO roots');
  expect([await project.tick('10:01:01'), api.jobs()]).toEqual([['a PASS ok'], ['a']]);
});
