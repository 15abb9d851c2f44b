import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

test('a manual run is audited with its user and its note', async () => {
  const { project } = await setUp([job('purge', '1h', { destructive: true })], {
    DEV_CRON_DESTRUCTIVE_ENABLED: 'manual',
    DISPATCH_API_TOKEN: API_TOKEN,
  });
  await project.run(['--job', 'purge', '--force', '--note', `ticket 7, ${API_TOKEN}`], {
    env: { SUDO_USER: 'mina' },
  });
  const { call, get } = await serve(project, { at: '2026-03-14 10:00:00' });
  await call('POST', '/api/scheduler/jobs/purge/run', { note: 'again' });
  expect((await get('/api/audit')).entries).toMatchObject([
    { action: 'run', user: 'api-token', after: { force: false, note: 'again', skipped: 'weekend' } },
    {
      action: 'run',
      job_name: 'purge',
      user: expect.stringMatching(/^mina /),
      after: { force: true, note: 'ticket 7, [redacted]' },
    },
  ]);
});
