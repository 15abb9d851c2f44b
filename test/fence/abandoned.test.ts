/** A count that timed out goes on in the server, and its connection keeps the lock meanwhile. */
import { createConnection, createPool } from 'mysql2/promise';
import { expect, onTestFinished, test } from 'vitest';
import { useDatabase } from '../support/fixtures.ts';
import { useGuard } from '../support/guarded.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const database = useDatabase();
const SQL = 'SELECT COUNT(*) FROM roots';

async function withRootsLocked() {
  const url = await database.create();
  const other = await createConnection({ uri: url, allowPublicKeyRetrieval: true });
  onTestFinished(() => other.destroy());
  await other.query('CREATE TABLE roots (id INT)');
  await other.query('LOCK TABLES roots WRITE');
  return { url, unlock: () => other.query('UNLOCK TABLES') };
}

test("the dispatcher's abandoned connection is a doubt to the jobs after it", async () => {
  const { url, unlock } = await withRootsLocked();
  const fence = { held_by: 'dispatcher', lock_name: 'own', synthetic_roots_sql: SQL };
  const { api, project } = await setUpInProcess(
    { fence, jobs: [job('a'), job('b')] },
    { DEV_CRON_FENCE_URL: url },
  );
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([
    ['a FAIL fence-unavailable', 'b FAIL fence-unavailable'],
    [],
  ]);
  await unlock();
  expect(await project.tick('10:01:01')).toEqual(expect.arrayContaining(['a PASS ok', 'b PASS ok']));
});

test("a guard's abandoned connection is a doubt to it, and to a guard with another pool", async () => {
  const { url, unlock } = await withRootsLocked();
  const guarded = async () => {
    const pool = createPool(url);
    onTestFinished(() => pool.end());
    const { mount } = await useGuard({
      fence: { pool, lockName: 'api', syntheticRootsSql: SQL, timeoutMs: 1200 },
    });
    const call = mount((_, response) => response.end('done'));
    return async () => (await call()).brief;
  };
  const [first, second] = [await guarded(), await guarded()];
  expect([await first(), await second(), await first()]).toEqual(
    Array(3).fill('503 CRON_DEV_DATA_FENCE_UNAVAILABLE'),
  );
  await unlock();
  await expect.poll(first).toBe('200 done');
});
