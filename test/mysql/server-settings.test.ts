/** Servers that answer, but are not set up as the fence and the store need. */
import { expect, test } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { setUp, useDatabase } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const database = useDatabase();

async function diagnosisOf(project, name) {
  return (await project.json('doctor')).find(({ check }) => check === name);
}

test("a read-only server is a doubt to the fence, since the data tool's lock is on another", async () => {
  const fence = { held_by: 'dispatcher', lock_name: 'own', synthetic_roots_sql: 'SELECT 0' };
  const { api, project } = await setUp(
    { fence, jobs: [job('a')] },
    { DEV_CRON_FENCE_URL: await database.create() },
  );
  await run(database.url, 'SET GLOBAL read_only = 1');
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([['a FAIL fence-unavailable'], []]);
  expect(await diagnosisOf(project, 'fence')).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('read-only'),
  });
  await run(database.url, 'SET GLOBAL read_only = 0');
  expect(await project.tick('10:01:01')).toContain('a PASS ok');
});

test('binlog_format=STATEMENT is named by doctor and by a tick, with a cure that works', async () => {
  await database.kill();
  await database.start('--log-bin=binlog', '--binlog-format=STATEMENT');
  const { project } = await setUp([job('a')], { DISPATCH_STORE_URL: await database.create() });
  const cure = /set binlog_format to ROW or MIXED/;
  expect(await diagnosisOf(project, 'store')).toMatchObject({
    status: 'fail',
    fix: expect.stringMatching(cure),
  });
  expect(await project.run('--once', { at: '10:00:01' })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(cure),
  });
  await run(database.url, "SET GLOBAL binlog_format = 'MIXED'");
  expect(await project.tick('10:01:01')).toEqual(['a PASS ok']);
});
