/** Where alerts go when there is no webhook, or when it cannot be used. */
import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cronMail } from '../support/cron-line.ts';
import { useApi } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';
import { startRunner } from '../support/runner.ts';
import { failing, passing } from '../support/watched.ts';

test('a failure and its end are each mailed and logged once, and a tick with no news mails nothing', async () => {
  const { api, project } = await setUpInProcess([job('settle', '* * * * *', { retries: 0 })]);
  await project.run('install');
  const mails = [await cronMail(project, '10:00:01')];
  api.handle = failing;
  mails.push(await cronMail(project, '10:01:01'), await cronMail(project, '10:02:01'));
  api.handle = passing;
  mails.push(await cronMail(project, '10:03:01'));
  expect(mails).toEqual([
    '',
    expect.stringMatching(/^\[dispatch, development\] settle is failing: .*HTTP/),
    '',
    expect.stringContaining('settle recovered'),
  ]);
  expect(project.alerts()).toEqual(mails.filter(Boolean));
});

test('the failure of a run by hand is left for a tick to alert, on standard error', async () => {
  const { api, project } = await setUpInProcess([job('settle', '0 9 * * *', { retries: 0 })]);
  await project.tick('10:00:01');
  api.handle = (_, response) => response.end('{"ok":false,"error":{"error_code":"A&B<C>@D"}}');
  expect((await project.run('--job settle', { at: '10:00:30' })).stderr).toBe('');
  expect((await project.run('--quiet', { at: '10:01:01' })).stderr).toMatch(/settle is failing.*A&B<C>@D/);
});

test('dispatch run prints an alert on standard error, apart from its records', async () => {
  const { api, project } = await setUpInProcess([job('settle', '* * * * *', { retries: 0 })]);
  api.handle = failing;
  const runner = await startRunner(project);
  await runner.first;
  runner.child.kill();
  expect((await runner.child).stderr).toContain('settle is failing');
  expect(runner.records()).toMatchObject([{ outcome: 'FAIL' }]);
});

test('an env file that cannot be read is mailed once, and the webhook hears of its end', async () => {
  const receiver = await useApi();
  const { project } = await setUpInProcess([job('settle')], { DISPATCH_ALERT_URL: receiver.url });
  await project.run('install');
  chmodSync(project.path('dispatch.env'), 0o644);
  const mails = [await cronMail(project, '10:00:01'), await cronMail(project, '10:01:01')];
  chmodSync(project.path('dispatch.env'), 0o600);
  mails.push(await cronMail(project, '10:02:01'));
  expect(mails).toEqual([expect.stringMatching(/nothing runs: .*dispatch\.env/), '', '']);
  expect(receiver.requests[0].body).toContain('accepted again');
});

test('what the webhook does not take is mailed on the hour', async () => {
  const receiver = await useApi(failing);
  const { api, project } = await setUpInProcess([job('settle', '* * * * *', { retries: 0 })], {
    DISPATCH_ALERT_URL: receiver.url,
  });
  api.handle = failing;
  await project.run('install');
  expect([await cronMail(project, '09:59:01'), await cronMail(project, '10:00:01')]).toEqual([
    '',
    expect.stringMatching(/DISPATCH_ALERT_URL.*\n.*settle is failing/),
  ]);
});

test('install and doctor refuse production with nobody to hear, unless the manifest says so', async () => {
  const manifest = { environment: 'production', jobs: [job('settle')] };
  const { project } = await setUpInProcess(manifest, {}, 'CRON_');
  const verdict = async () => (await project.json('doctor')).find(({ check }) => check === 'alerts').status;
  for (const words of ['install', 'install --systemd --dry-run'])
    expect(await project.run(words)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('alerts: false'),
    });
  expect(await verdict()).toBe('fail');

  project.setManifest({ ...manifest, alerts: false });
  expect([(await project.run('install')).code, await verdict()]).toEqual([0, 'ok']);
  const channels = { finance: { url: 'http://127.0.0.1:9/hook' } };
  project.setManifest({ ...manifest, channels });
  expect((await project.run('install')).code).toBe(2);
  project.setManifest({ ...manifest, channels, defaults: { alert: { to: 'finance' } } });
  expect([(await project.run('install')).code, await verdict()]).toEqual([0, 'warn']);
  project.setManifest(manifest);
  project.setEnv({ DISPATCH_HEARTBEAT_URL: 'http://127.0.0.1:9/ping' });
  expect((await project.run('install')).code).toBe(0);
});
