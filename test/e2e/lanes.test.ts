import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { job, seoul } from '../support/project.ts';

const slotsOf = (api, name) =>
  api.requests
    .filter(({ job }) => job === name)
    .map(({ headers }) => headers['x-dispatch-scheduled-at']?.slice(14, 19));

test('a tick stays for sub-minute slots until second 2, and lets --job and the next tick in', async () => {
  const { api, project } = await setUp([job('fast', '4s'), job('byHand', '0 0 1 1 *')]);
  const skew = seoul('10:00:48') - Date.now();
  const first = project.run([], { skew });
  await expect.poll(() => api.requests.length).toBeGreaterThan(0);
  expect((await project.run('--job byHand --wait 3s', { skew })).code).toBe(0);
  expect((await first).code).toBe(0);
  expect(await project.tick('10:01:01')).toEqual([]);
  expect(slotsOf(api, 'fast').slice(-3)).toEqual(['00:52', '00:56', '01:00']);
  expect(api.jobs().at(-1)).toBe('fast');
});

test('a tick does not stay for slots that policy will skip, and they share a record', async () => {
  const { project } = await setUp([job('fast', '10s')]);
  // The clock stands still, so a tick that stayed would never end.
  for (const time of ['00:01', '01:01', '02:01']) await project.run([], { at: `2026-02-16 10:${time}` });
  expect(await project.json('history')).toMatchObject([
    { reason: 'holiday', slots: 13, first_scheduled_at: '2026-02-16T10:00:00+09:00' },
  ]);
});

test('a stuck job holds up only its lane, across ticks too, and never overlaps itself', async () => {
  const { api, project } = await setUp([job('stuck'), job('behind'), job('free', '1m', { lane: 'other' })]);
  const call = stall(api, 'stuck');
  const first = project.run([], { at: '10:00:01' });
  await expect.poll(() => project.log()).toHaveLength(1);
  expect(await project.run('--wait 200ms', { at: '10:01:01' })).toMatchObject({
    code: 75,
    stdout: expect.stringContaining('PASS  free'),
  });

  project.setManifest([job('stuck', '* * * * *', { lane: 'moved' })]);
  expect(await project.tick('10:02:01')).toEqual(['stuck SKIP misfire']);
  call.release();
  await first;
  expect([slotsOf(api, 'stuck'), slotsOf(api, 'free')]).toEqual([['00:00'], ['00:00', '01:00']]);
});

test('max_parallel bounds the calls in flight across lanes', async () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const { api, project } = await setUp({
    max_parallel: 2,
    jobs: names.map((name) => job(name, '1m', { lane: name })),
  });
  const calls = stall(api, ...names);
  const tick = project.tick('10:00:01');
  await calls.reached(2);
  await sleep(700);
  expect(api.requests).toHaveLength(2);
  calls.release();
  expect((await tick).sort()).toEqual(names.map((name) => `${name} PASS ok`));
});
