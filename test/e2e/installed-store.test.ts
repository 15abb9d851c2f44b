/** The store that the crontab line was installed with: when it vanishes, is damaged, or is not the one at hand. */
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, truncateSync } from 'node:fs';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { cronTick } from '../support/cron-line.ts';
import { useDatabase } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

const database = useDatabase();

async function installed(variables) {
  const { api, project } = await setUpInProcess([job('purge')], variables);
  await project.run('install');
  await project.run('pause purge', { at: '09:00:00' });
  return { api, project };
}

test('once its store has vanished the line calls nothing, until install accepts the new store and says what is gone', async () => {
  const { api, project } = await setUpInProcess([job('purge')]);
  await project.run('install');
  await project.run('pause purge', { at: '09:00:00' });
  rmSync(project.path('.runtime'), { recursive: true });

  expect(await cronTick(project, '10:00:01')).toMatchObject({
    code: 2,
    output: expect.stringContaining('Nothing runs, since it had the pauses'),
  });
  expect(existsSync(project.path('.runtime/dispatch.db'))).toBe(false);
  expect(await project.run('pause purge')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--runtime-dir'),
  });
  // A store that somebody has made meanwhile is still not the installed one.
  await project.run('blackout add 2030-01-01 --runtime-dir .runtime');
  expect([(await cronTick(project, '10:01:01')).code, api.jobs()]).toEqual([2, []]);
  expect((await project.run('doctor')).stdout).toMatch(/FAIL +store .*installed with/);

  expect((await project.run('install')).stderr).toContain('Gone with it are its pauses');
  expect([(await cronTick(project, '10:02:01')).code, api.jobs()]).toEqual([0, ['purge']]);
});

test('the line goes on after store copy, and refuses a database that was emptied', async () => {
  const { api, project } = await installed();
  project.setEnv({ DISPATCH_STORE_URL: await database.create() });
  expect((await cronTick(project, '10:00:01')).output).toContain('store copy');
  await project.run('store copy');
  expect(await cronTick(project, '10:01:01')).toEqual({ code: 0, output: '' });
  expect((await project.run('install')).stderr).toBe('');

  project.setEnv({ DISPATCH_STORE_URL: await database.create() });
  expect([(await cronTick(project, '10:02:01')).code, api.jobs()]).toEqual([2, []]);
});

test('install keeps the id of a store that it cannot open', async () => {
  const { project } = await installed();
  project.write('.runtime/dispatch.db', 'damaged');
  expect(await project.json('install')).toMatchObject({
    changed: false,
    warnings: [expect.stringContaining('keeps the id')],
  });
});

const inSqlite = (text) => (path) => new Database(path).exec(text).close();
test.each([
  ['one byte', (path) => truncateSync(path, 1)],
  ['no tables', (path) => [rmSync(path), inSqlite('PRAGMA journal_mode = WAL')(path)]],
  ['no table of its own name and format', inSqlite('DROP TABLE dispatch_meta')],
  ['only its log left', (path) => renameSync(path, `${path}-wal`)],
])('a store with %s is not taken for a new one', async (_, damage) => {
  const { api, project } = await setUpInProcess([job('purge')]);
  await project.run('pause purge', { at: '09:00:00' });
  damage(project.path('.runtime/dispatch.db'));
  expect([await project.run('--once', { at: '10:00:01' }), api.jobs()]).toMatchObject([
    { code: 1, stderr: expect.stringContaining('Nothing runs without it') },
    [],
  ]);
});

test('nor is a database that has lost its first table', async () => {
  const url = await database.create();
  const { api, project } = await setUpInProcess([job('purge')], { DISPATCH_STORE_URL: url });
  await project.run('pause purge');
  await run(url, 'DROP TABLE dispatch_meta');
  expect([(await project.run('--once')).stderr, api.jobs()]).toEqual([
    expect.stringContaining('damaged'),
    [],
  ]);
});

test("a control on another store than the line's does nothing, unless --runtime-dir says so", async () => {
  const { project } = await setUpInProcess([job('a')]);
  await project.run('install --runtime-dir elsewhere');
  for (const words of ['pause', 'hold -- true', 'policy a --mode always']) {
    expect(await project.run(words)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`--runtime-dir ${project.path('elsewhere')}`),
    });
  }
  expect(existsSync(project.path('.runtime'))).toBe(false);
  expect(await project.run('pause --runtime-dir elsewhere')).toMatchObject({ code: 0, stderr: '' });
  expect(await project.run('pause --runtime-dir .runtime')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('its ticks will not see this'),
  });
});

test('another project whose manifest has the same default name keeps its controls', async () => {
  const { project } = await installed();
  mkdirSync(project.path('other'));
  cpSync(project.path('dispatch.yaml'), project.path('other/dispatch.yaml'));
  expect((await project.run('pause -m other/dispatch.yaml')).code).toBe(0);
});

test('serve leaves a store that was moved aside, for the one that ticks use', async () => {
  const { project } = await setUpInProcess([job('purge')], { DISPATCH_API_TOKEN: API_TOKEN });
  const { call } = await serve(project, { at: '09:00:00' });
  renameSync(project.path('.runtime'), project.path('first'));
  expect((await call('PUT', '/api/pause', {})).status).toBe(200);
  expect(await project.tick('10:00:01')).toEqual(['purge SKIP paused']);

  await project.run('install');
  renameSync(project.path('.runtime'), project.path('second'));
  expect(await call('PUT', '/api/pause', {})).toMatchObject({
    status: 503,
    body: { error: { message: expect.stringContaining('installed with') } },
  });
  rmSync(project.path('.runtime'), { recursive: true });
  renameSync(project.path('second'), project.path('.runtime'));
  expect((await call('DELETE', '/api/pause')).body).toMatchObject({ by: 'api-token' });
});
