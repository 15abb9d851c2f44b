import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { cronTick } from '../support/cron-line.ts';
import { stall, usePostgres } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, ROOT, serve } from '../support/project.ts';
import { STORES } from './fixture.ts';

const database = usePostgres();
const JOBS = [job('a'), job('daily', '1 10 * * *')];
const FORGOTTEN = ['a FAIL restored', 'a PASS ok', 'daily FAIL restored'];

/** The backup is of 10:00, and the slots of 10:01 have run since. */
async function useBackup(variables) {
  const { api, project } = await setUpInProcess(JOBS, variables);
  await project.tick('10:00:01');
  await project.run('store backup backup.db');
  await project.tick('10:01:01');
  api.requests.length = 0;
  const restore = (file = 'backup.db') => project.json(['store', 'restore', file], { at: '10:01:30' });
  return { api, project, restore };
}

test('a restore sends no slot again, is audited, and keeps the store that it replaces', async () => {
  const { api, project, restore } = await useBackup({ DISPATCH_API_TOKEN: API_TOKEN });
  const server = await serve(project);
  await server.get('/api/runs');
  await project.run('pause a', { at: '10:01:10' });
  const backup = readFileSync(project.path('backup.db'));
  const { kept, ...answer } = await restore();
  expect(answer).toEqual({
    file: project.path('backup.db'),
    forgotten_from: '2026-03-10T10:00:01+09:00',
    forgotten_until: '2026-03-10T10:01:30+09:00',
  });
  expect([await project.tick('10:02:01'), api.jobs()]).toEqual([FORGOTTEN, ['a']]);
  expect((await server.get('/api/runs')).runs).toHaveLength(4);
  expect(await project.json('audit')).toMatchObject([{ action: 'restore' }]);
  expect(readFileSync(project.path('backup.db')).equals(backup)).toBe(true);

  // The pause was still in the log that `serve` kept open.
  await restore(kept);
  expect(await project.json('audit')).toMatchObject([{ action: 'restore' }, { action: 'pause' }]);
});

test.each([
  ['on a new host', (project) => rmSync(project.path('.runtime'), { recursive: true })],
  ['over a damaged store', (project) => project.write('.runtime/dispatch.db', 'x'.repeat(9000))],
  [
    'under a line that was installed with another store',
    async (project) => {
      rmSync(project.path('.runtime'), { recursive: true });
      await project.run('install');
    },
  ],
])('it works %s', async (_, prepare) => {
  const { api, project, restore } = await useBackup();
  await prepare(project);
  await restore();
  if (existsSync(project.path('crontab'))) await cronTick(project, '10:02:01');
  else await project.tick('10:02:01');
  const states = (await project.json('history')).map(({ state }) => state);
  expect([states, api.jobs()]).toEqual([['unknown', 'passed', 'unknown', 'passed'], ['a']]);
});

test.each(readdirSync(STORES))('a backup of release %s is restored, and then migrated', async (release) => {
  const { api, project } = await setUpInProcess(readFileSync(`${STORES}/${release}/dispatch.yaml`, 'utf8'));
  await project.json(['store', 'restore', `${STORES}/${release}/sqlite.db`], { at: '10:03:30' });
  expect(await project.tick('10:03:40')).toEqual(['한글 FAIL restored', '한글 SKIP paused']);
  expect(api.jobs()).not.toContain('owed');
  expect(await project.json('history owed --limit 1')).toMatchObject([{ state: 'unknown' }]);
});

test('it waits for a call, and a tick that was waiting then leaves the old store alone', async () => {
  const { api, project, restore } = await useBackup();
  const call = stall(api, 'a');
  const calling = project.tick('10:02:01');
  await call.reached();
  const node = ['--require', `${ROOT}test/support/stop-before-lock.cjs`];
  const waiting = project.start(['--once'], { at: '10:03:01', node });
  await expect.poll(() => readFileSync(`/proc/${waiting.pid}/stat`, 'utf8')).toContain(') T ');
  expect((await project.run('store restore backup.db --wait 1s')).stderr).toContain('Lane main is busy');
  call.release();
  await calling;
  await restore();
  waiting.kill('SIGCONT');
  expect([(await waiting).stderr, api.jobs()]).toEqual([expect.stringContaining('was moved'), ['a']]);
});

test('bad input says what is wrong, and changes nothing', async () => {
  const { project } = await useBackup();
  const backup = readFileSync(project.path('backup.db'));
  const edited = (name, statement) => {
    copyFileSync(project.path('backup.db'), project.path(name));
    new Database(project.path(name)).exec(statement).close();
    return name;
  };
  project.write('empty.db', '');
  project.write('cut.db', backup.subarray(0, backup.length / 2));
  project.write('torn.db', Buffer.from(backup).fill(7, backup.length - 4096));
  const setMeta = (name, value) => `REPLACE INTO dispatch_meta VALUES ('${name}', '${value}')`;
  const contents = () => [readdirSync(project.path('.runtime')), project.read('.runtime/dispatch.db')];
  const before = contents();
  for (const [file, cause] of [
    [[], 'name the backup'],
    ['absent.db', 'There is no file'],
    ['.runtime/dispatch.db', 'is the store itself'],
    ['dispatch.yaml', 'not a database'],
    ['empty.db', 'is empty'],
    ['cut.db', 'malformed'],
    ['torn.db', /damaged|malformed/],
    [edited('foreign.db', 'DROP TABLE dispatch_meta'), 'not a store of dispatch'],
    [edited('lacking.db', 'DROP TABLE dispatch_pauses'), 'lacks the table dispatch_pauses'],
    [edited('other.db', setMeta('manifest', 'other')), 'belongs to the manifest "other"'],
    [edited('newer.db', setMeta('oldest_release', '99.0.0')), 'needs dispatch 99.0.0'],
    [edited('moved.db', setMeta('moved_to', 'db/jobs')), 'was copied to db/jobs'],
  ]) {
    const { code, stderr } = await project.run(['store', 'restore', file].flat());
    expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
  }
  expect(contents()).toEqual(before);
});

test('on a server it takes no file, and notes a restore that was made by other means', async () => {
  const { api, project } = await setUpInProcess(JOBS, { DISPATCH_STORE_URL: await database.create() });
  await project.tick('10:00:01');
  expect(await project.run('store restore dispatch.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('with no file'),
  });
  expect(await project.json('store restore', { at: '10:01:30' })).toMatchObject({ file: null, kept: null });
  expect([await project.tick('10:02:01'), api.jobs()]).toEqual([FORGOTTEN, ['a', 'a']]);
});
