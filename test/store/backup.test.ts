import { readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stall } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

test('a backup taken during a call, while serve keeps the log open, restores every claim and pause', async () => {
  const { api, project } = await setUpInProcess([job('a'), job('b'), job('c')], {
    DISPATCH_API_TOKEN: API_TOKEN,
  });
  await project.run('pause c', { at: '09:59:00' });
  const server = await serve(project);
  await server.get('/api/runs');
  const call = stall(api, 'b');
  const tick = project.tick('10:00:01');
  await call.reached();
  const file = project.path('backup.db');
  expect(await project.json('store backup backup.db')).toEqual({ file, bytes: statSync(file).size });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  call.release();
  await tick;
  server.child.kill();
  await server.child;

  await project.run('store restore backup.db', { at: '10:00:20' });
  expect(await project.tick('10:00:30')).toEqual(['b FAIL interrupted', 'c FAIL restored']);
  expect(await project.tick('10:01:01')).toEqual(['a PASS ok', 'b PASS ok', 'c SKIP paused']);
  expect(api.jobs()).toEqual(['a', 'b', 'a', 'b']);
});

test('a backup that cannot be made says why, and leaves and replaces nothing', async () => {
  const { project } = await setUpInProcess([job('a')]);
  const expectRefusal = async (file, cause) => {
    const { code, stderr } = await project.run(['store', 'backup', file]);
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining(cause)]);
  };
  await expectRefusal('backup.db', 'There is no');
  await project.tick('10:00:01');
  await expectRefusal('dispatch.yaml', 'replaces nothing');
  await expectRefusal('absent/backup.db', 'no such file or directory');

  const store = readFileSync(project.path('.runtime/dispatch.db'));
  project.write('.runtime/dispatch.db', store.fill(7, store.length - 4096));
  await expectRefusal('backup.db', 'was not backed up');
  project.write('.runtime/dispatch.db', '');
  await expectRefusal('backup.db', 'the file is empty');
  project.setEnv({ DISPATCH_STORE_URL: 'mysql://app@127.0.0.1/jobs' });
  await expectRefusal('backup.db', 'mysqldump --single-transaction');
  expect(readdirSync(project.dir).sort()).toEqual(['.runtime', 'dispatch.env', 'dispatch.yaml']);
});
