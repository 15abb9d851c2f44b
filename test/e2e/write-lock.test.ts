/** Another program holds a lock on the SQLite store. */
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { brief, job } from '../support/project.ts';

/** Gives the way to release the lock. */
function lockStore(project, statements = 'BEGIN IMMEDIATE') {
  const database = new Database(project.path('.runtime/dispatch.db'));
  onTestFinished(() => void database.close());
  database.exec(statements);
  return () => database.close();
}

test("while one lane waits for the write lock, another lane's prompt reply is a PASS", async () => {
  const { api, project } = await setUp([
    job('first', '* * * * *', { lane: 'one' }),
    job('second', '* * * * *', { lane: 'two', timeout: '2s' }),
  ]);
  const first = stall(api, 'first');
  const second = stall(api, 'second');
  const tick = project.start(['--once'], { from: '10:00:01' });
  await Promise.all([first.reached(), second.reached()]);
  const release = lockStore(project);
  first.release();
  await sleep(200);
  second.release();
  await sleep(2500);
  release();
  expect((await tick).exitCode).toBe(0);
  expect(brief(project.log()).sort()).toEqual(['first PASS ok', 'second PASS ok']);
});

test('four lanes share one wait for the write lock, so that a stopped tick ends', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const { api, project } = await setUp(names.map((name) => job(name, '* * * * *', { lane: name })));
  const calls = stall(api, ...names);
  const tick = project.start(['--once'], { from: '10:00:01' });
  await calls.reached(names.length);
  lockStore(project);
  calls.release();
  process.kill(tick.pid, 'SIGTERM');
  // It tells one wait of 10 seconds from two or more.
  const ended = await Promise.race([tick, sleep(19_000, 'still running', { ref: false })]);
  expect(ended).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('database is locked') });
});

test('a tick waits for a lock that keeps it from opening the store', async () => {
  const { api, project } = await setUp([job('a')]);
  await project.tick('10:00:01');
  const release = lockStore(project, 'PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE');
  const tick = project.tick('10:01:01');
  await sleep(1000);
  expect(api.jobs()).toEqual(['a']);
  release();
  expect(await tick).toEqual(['a PASS ok']);
});
