import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('validate shows notes on both files, --strict passes, and a tick keeps quiet about them', async () => {
  const { api, project } = await setUp([job('a', '1m', { expect: { status: [200, 302] } })]);
  project.setEnv({ DISPATCH_HEARTBEAT_URL: `'${api.url}/ping#main'` });
  const { ok, warnings, notes } = await project.json('validate --strict');
  expect([ok, warnings]).toEqual([true, []]);
  expect(notes).toMatchObject([
    { file: project.path('dispatch.env'), message: expect.stringContaining('never sent') },
    { file: project.path('dispatch.yaml'), message: expect.stringContaining('302 fails as a redirect') },
  ]);
  expect((await project.run('validate')).stdout).toMatch(/^note: .*dispatch\.env:\d+: /);
  expect(await project.run('--once', { at: '10:00:01' })).toMatchObject({ code: 0, stderr: '' });
});

test('validate notes each variable without which a tick will be refused', async () => {
  const jobs = [job('a', '1h', { path: `/\${KEY}` })];
  const { project } = await setUp({ secrets: ['KEY'], jobs }, { DEV_CRON_TOKEN: undefined });
  expect(await project.json('validate --strict')).toMatchObject({
    ok: true,
    notes: ['DEV_CRON_TOKEN', 'KEY'].map((key) => ({ message: `${key} is not set; a tick needs it` })),
  });
});
