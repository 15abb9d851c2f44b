/** Edits of the manifest between ticks, and during them. */
import { expect, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const yearly = job('yearly', '0 0 1 1 *');

test('a job that left the manifest comes back with no backlog', async () => {
  const { project } = await setUp([job('a', '0 10 * * *')]);
  await project.tick('09:58:01');
  project.setManifest([yearly]);
  await project.tick('09:59:01');
  project.setManifest([job('a', '0 10 * * *')]);
  expect(await project.tick('10:30:01')).toEqual([]);
});

test('a call that died in a lane that has left the manifest is recorded, and its job goes on', async () => {
  const { api, project } = await setUp([job('a', '1m', { lane: 'old' })]);
  const call = stall(api, 'a');
  const tick = project.start([], { at: '10:00:01' });
  await call.reached();
  tick.kill('SIGKILL');
  await tick;
  call.release();
  project.setManifest([job('a', '1m', { lane: 'new' })]);
  expect(await project.tick('10:01:01')).toEqual(['a FAIL interrupted', 'a PASS ok']);
});

test('a tick that waited for its lane calls nothing if the manifest has moved to another store', async () => {
  const jobs = [job('slow'), job('free', '1 10 * * *', { lane: 'other' })];
  const { api, project } = await setUp(jobs);
  const call = stall(api, 'slow');
  const holding = project.run([], { at: '10:00:01' });
  await call.reached();
  const waiting = project.run([], { at: '10:01:01' });
  await expect.poll(api.jobs).toContain('free');
  project.setManifest({ runtime_dir: 'elsewhere', jobs });
  call.release();
  await holding;
  expect(await waiting).toMatchObject({ code: 1, stderr: expect.stringContaining('store was changed') });
  expect(api.jobs()).toEqual(['slow', 'free']);
});
