import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('on the real clock, no request leaves before its slot', async () => {
  const { api, project } = await setUp([job('a', '1s', { schedule_policy: { mode: 'always' } })]);
  project.start(['run']);
  await expect.poll(() => api.requests.length).toBeGreaterThan(2);
  const lateness = api.requests.map(({ at, headers }) => at - Date.parse(headers['x-dispatch-scheduled-at']));
  expect(Math.min(...lateness)).toBeGreaterThanOrEqual(0);
});
