import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('a pause with no end outlives the retention of the history', async () => {
  const { project } = await setUp({ history: { retention_days: 1 }, jobs: [job('a', '5 10 * * *')] });
  await project.run('pause a', { at: '10:00' });
  for (const at of ['10:00:01', '10:01:01']) await project.tick(`2026-03-13 ${at}`);
  expect(await project.tick('2026-03-13 10:05:01')).toEqual(['a SKIP paused']);
});
