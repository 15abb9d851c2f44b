import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

test('validate shows notes on both files, --strict passes, and a tick keeps quiet about them', async () => {
  const { api, project } = await setUp([job('a', '1m', { base_url: 'http://127.0.0.1:9', enabled: false })]);
  project.setEnv({ DISPATCH_HEARTBEAT_URL: `'${api.url}/ping#main'` });
  const { ok, warnings, notes } = await project.json('validate --strict');
  expect([ok, warnings]).toEqual([true, []]);
  expect(notes).toMatchObject([
    { file: project.path('dispatch.env'), message: expect.stringContaining('never sent') },
    { file: project.path('dispatch.yaml'), message: expect.stringContaining('outranks it') },
  ]);
  expect((await project.run('validate')).stdout).toMatch(/^note: .*dispatch\.env:\d+: /);
  expect(await project.run('--once', { at: '10:00:01' })).toMatchObject({ code: 0, stderr: '' });
});

test('validate fails on each variable without which a tick will be refused', async () => {
  const jobs = [job('a', '1h', { path: `/\${KEY}` })];
  const { project } = await setUp({ secrets: ['KEY'], jobs }, { DEV_CRON_TOKEN: undefined });
  expect(await project.json('validate')).toMatchObject({
    ok: false,
    errors: ['DEV_CRON_TOKEN', 'KEY'].map((key) => ({ message: `${key} is not set; add it to this file` })),
  });
});
