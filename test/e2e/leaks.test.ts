import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve, TOKEN } from '../support/project.ts';

const LOG = '.runtime/dispatch.log';
const refusing = (error_code) => (_, response) =>
  response.end(JSON.stringify({ ok: false, error: { error_code } }));

test('a database password that the API echoes is not recorded', async () => {
  const { api, project } = await setUp([job('a')], {
    DEV_CRON_FENCE_URL: 'mysql://app:hunter%402@127.0.0.1/shop',
  });
  api.handle = refusing('login with hunter@2 failed');
  await project.tick('10:00:01');
  expect(project.log()).toMatchObject([{ error_code: 'login with [redacted] failed' }]);
});

test('a token in a note is not stored, from the command line or the API', async () => {
  const { project } = await setUp([job('a')], { DISPATCH_API_TOKEN: API_TOKEN });
  const note = `was ${TOKEN}`;
  await project.run(['pause', '--note', note]);
  await project.run(['blackout', 'add', '2199-01-01', '--note', note]);
  const { call, get } = await serve(project);
  await call('POST', '/api/blackouts', { start: '2199-01-02', note });
  await call('PATCH', '/api/scheduler/jobs/a', { paused: true, note });
  const audit = await get('/api/audit');
  expect(JSON.stringify(audit).match(/was [^"]+/g)).toEqual(Array(4).fill('was [redacted]'));
});

test('the log escapes what a terminal would act on, and loses none of it', async () => {
  const { api, project } = await setUpInProcess([job('a')]);
  const code = 'a\u009b2J\u202eb\u2028\u007f';
  api.handle = refusing(code);
  await project.tick('10:00:01');
  expect(project.read(LOG)).toMatch(/^([ -~]+\n){2}$/);
  expect(project.log()).toMatchObject([{ error_code: code }]);
});

test('a torn log line does not spoil the next one', async () => {
  const { project } = await setUpInProcess([job('a')]);
  await project.tick('10:00:01');
  appendFileSync(project.path(LOG), '{"run_id":"01');
  await project.tick('10:01:01');
  const [, torn, next, end] = project.read(LOG).split('\n');
  expect([torn, JSON.parse(next).outcome, end]).toEqual(['{"run_id":"01', 'PASS', '']);
});
