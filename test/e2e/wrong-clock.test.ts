/** A few ticks under a wrong clock cost neither a later slot nor the history. */
import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const historyOf = async (project) =>
  (await project.json('history --limit 1000'))
    .map(({ scheduled_at, reason, slots }) => `${scheduled_at.slice(0, 16)} ${reason} ${slots}`)
    .sort();

test.each([
  ['before the slot', ['13:00:01', '10:02:01'], '11:00:01'],
  ['in its very minute', ['13:00:01'], '11:00:01'],
  ['after days ahead', ['13:00:01', '2026-03-12 15:00:01', '10:59:01'], '11:00:01'],
])('a slot that a clock ahead skipped runs when the clock is right again %s', async (_, between, right) => {
  const { api, project } = await setUpInProcess([job('a', '0 11 * * *')]);
  for (const at of ['10:00:01', ...between]) await project.tick(at);

  expect([await project.tick(right), api.jobs()]).toEqual([['a PASS ok'], ['a']]);
  expect(await historyOf(project)).toEqual(['2026-03-10T11:00 ok 1']);
  expect((await project.json('status', { at: right })).problems).toEqual([]);
});

test('a slot whose time has passed under a clock ahead stays missed, and the next one runs', async () => {
  const { project } = await setUpInProcess([job('a', '0 11 * * *')]);
  for (const at of ['10:00:01', '2026-03-12 15:00:01']) await project.tick(at);

  expect(await project.tick('11:20:01')).toEqual([]);
  expect((await project.json('status', { at: '11:20:30' })).problems).toMatchObject([
    { code: 'job-missed', message: expect.stringContaining('1 slot') },
  ]);
  expect(await project.tick('2026-03-11 11:00:01')).toEqual(['a PASS ok']);
});

test('a job that starts under a clock ahead keeps its slots', async () => {
  const { project } = await setUpInProcess([job('a', '30 10 * * *')]);
  for (const at of ['10:50:01', '10:02:01']) await project.tick(at);
  expect(await project.tick('10:30:01')).toEqual(['a PASS ok']);
});

test('a tick years behind takes no record away, and its return misses nothing', async () => {
  const { project } = await setUpInProcess([job('a', '0 10 * * *')]);
  for (const at of ['2026-03-08 10:00:01', '2026-03-09 10:00:01', '2020-01-07 03:00:01'])
    await project.tick(at);
  expect((await project.json('status', { at: '2020-01-07 03:00:30' })).problems).toMatchObject([
    { code: 'clock-behind' },
  ]);

  expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
  expect(await historyOf(project)).toEqual([
    '2026-03-08T10:00 weekend 1',
    '2026-03-09T10:00 ok 1',
    '2026-03-10T10:00 ok 1',
  ]);
});
