/** What makes a slot pending, and what ends that. */
import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

/** The API is down at 10:00, and stays down. */
async function owing(schedule, more) {
  const { api, project } = await setUpInProcess([job('a', schedule, { retries: 0, ...more })]);
  api.stop();
  expect(await project.tick('10:00:01')).toEqual(['a FAIL unreachable']);
  return { api, project };
}

test('a manual run that finds the API down neither settles a pending slot nor takes its place', async () => {
  const { api, project } = await owing('0 10 * * *');
  expect(brief(await project.json('--job a', { at: '10:00:30' }))).toEqual(['a FAIL unreachable']);
  await api.restart();
  expect(await project.json([], { at: '10:01:01' })).toMatchObject([
    { outcome: 'PASS', scheduled_at: '2026-03-10T10:00:00+09:00' },
  ]);
});

test('a pending slot waits out a pause', async () => {
  const { api, project } = await owing('0 10 * * *');
  await api.restart();
  await project.run('pause a --until 5m', { at: '10:00:30' });
  expect([await project.tick('10:01:01'), await project.tick('10:06:01')]).toEqual([[], ['a PASS ok']]);
});

test('a pending slot is not sent after a later one has run', async () => {
  const { api, project } = await owing('0,5 10 * * *');
  await api.restart();
  expect([await project.tick('10:05:01'), await project.tick('10:06:01')]).toEqual([['a PASS ok'], []]);
});
