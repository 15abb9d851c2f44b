import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { useApi } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job, ROOT, TOKEN } from '../support/project.ts';

const always = { schedule_policy: { mode: 'always' } };
const failing = (_, response) => response.writeHead(500).end();

async function problems(project, at) {
  const { code, stdout } = await project.run('status --json', { at });
  const codes = JSON.parse(stdout).problems.map((problem) => problem.code);
  expect(code).toBe(codes.length > 0 ? 1 : 0);
  return codes;
}

describe('status is unhealthy', () => {
  test('with no tick for 3 minutes', async () => {
    const { project } = await setUpInProcess([job('a')]);
    expect(await problems(project, '10:00')).toEqual(['no-tick']);
    await project.tick('10:00:01');
    expect([await problems(project, '10:03:00'), await problems(project, '10:03:02')]).toEqual([
      [],
      ['no-tick'],
    ]);
  });

  test('with a refused manifest, also when only the tick refuses it', async () => {
    const { project } = await setUpInProcess([job('a', 'nonsense')]);
    await project.run([], { at: '10:00:01' });
    expect(await problems(project, '10:00:30')).toEqual(['manifest-refused']);
    project.setManifest([job('a')]);
    await project.run([], { at: '10:01:01', env: { NODE_ENV: 'production' } });
    expect(await problems(project, '10:01:30')).toEqual(['manifest-refused']);
  });

  test('from a failure until the next pass, whatever is skipped in between', async () => {
    const { api, project } = await setUpInProcess({ history: { enabled: false }, jobs: [job('a')] });
    const passing = api.handle;
    api.handle = failing;
    await project.tick('10:00:01');
    await project.run('pause --until 1m', { at: '10:00:30' });
    await project.tick('10:01:01');
    expect(await problems(project, '10:01:30')).toEqual(['job-failed']);
    api.handle = passing;
    await project.tick('10:02:01');
    expect(await problems(project, '10:02:30')).toEqual([]);
  });

  test('after 24 hours of maintenance', async () => {
    const { api, project } = await setUpInProcess([job('a', '59 9 * * *')]);
    api.handle = (_, response) => response.writeHead(200, { 'x-dev-cron-result': 'maintenance' }).end();
    for (const at of ['09:59:01', '2026-03-11 09:59:01']) await project.tick(at);
    expect(await problems(project, '2026-03-11 09:59:30')).toEqual([]);
    await project.tick('2026-03-12 09:59:01');
    expect(await problems(project, '2026-03-12 09:59:30')).toEqual(['maintenance-too-long']);
  });

  test.each([
    ['production', 'CRON_', ['destructive-blocked']],
    ['development', 'DEV_CRON_', []],
  ])('or not, in %s with a job behind the gate', async (environment, prefix, expected) => {
    const { project } = await setUpInProcess(
      { environment, jobs: [job('a', '1m', { destructive: true })] },
      {},
      prefix,
    );
    await project.tick('10:00:01');
    expect(await problems(project, '10:00:30')).toEqual(expected);
  });

  test('without holiday data for today, and warns 90 days before', async () => {
    const { project } = await setUpInProcess({
      calendar: { when_unknown: 'run' },
      jobs: [job('a', '1m', always)],
    });
    const lastYear = Math.max(
      ...Object.keys(await import('@hyunbinseo/holidays-kr/all')).map((key) => Number(key.slice(1)) || 0),
    );
    const warnings = async (date) =>
      (await project.json('status', { at: `${lastYear}-${date} 10:00` })).warnings.map(({ code }) => code);
    expect([await warnings('10-01'), await warnings('10-04')]).toEqual([[], ['calendar-ending']]);
    await project.tick(`${lastYear + 1}-01-01 00:00:01`);
    expect(await problems(project, `${lastYear + 1}-01-01 00:00:30`)).toEqual(['calendar-unknown']);
  });
});

test('promtool accepts the metrics', async () => {
  const { api, project } = await setUpInProcess([
    job('아침', '1m', { path: '/a' }),
    job('never', '0 0 1 1 *'),
  ]);
  api.handle = failing;
  await project.tick('10:00:01');
  const { stdout } = await project.run('status --prometheus', { at: '10:00:30', stripFinalNewline: false });
  expect(stdout).toContain('dispatch_job_failing{manifest="dispatch",job_name="아침"} 1\n');
  expect(stdout).toContain('dispatch_healthy{manifest="dispatch"} 0\n');
  const env = { PATH: `${process.env.PATH}:${ROOT}.cache/promtool/usr/bin` };
  expect(await execa('promtool', ['check', 'metrics'], { input: stdout, env })).toMatchObject({
    exitCode: 0,
    stderr: '',
  });
});

describe('the heartbeat', () => {
  test('follows each tick, with /fail when it failed or was refused, and no manual run', async () => {
    const monitor = await useApi();
    const { api, project } = await setUpInProcess([job('a')], {
      DISPATCH_HEARTBEAT_URL: `${monitor.url}/ping/uuid?rid=1`,
    });
    await project.tick('10:00:01');
    await project.run('--job a');
    api.handle = failing;
    await project.tick('10:01:01');
    project.setManifest('jobs: [');
    await project.run();
    expect(monitor.requests.map(({ url }) => url)).toEqual([
      '/ping/uuid?rid=1',
      '/ping/uuid/fail?rid=1',
      '/ping/uuid/fail?rid=1',
    ]);
    expect(JSON.stringify(monitor.requests)).not.toContain(TOKEN);
  });

  test('goes on failing for 5 minutes, so that a monitor with retries notices', async () => {
    const monitor = await useApi();
    const { api, project } = await setUpInProcess([job('a', '0 10 * * *')], {
      DISPATCH_HEARTBEAT_URL: `${monitor.url}/ping`,
    });
    api.handle = failing;
    for (const at of ['10:00:01', '10:04:01', '10:05:02']) await project.tick(at);
    expect(monitor.jobs()).toEqual(['fail', 'fail', 'ping']);
  });

  test('that hangs holds no lock, changes no outcome, and does not show its URL', async () => {
    const monitor = await useApi(() => {});
    const { project } = await setUpInProcess([job('a')], {
      DISPATCH_HEARTBEAT_URL: `${monitor.url}/secret-uuid`,
    });
    const tick = project.run([], { at: '10:00:01' });
    await expect.poll(() => monitor.requests).toHaveLength(1);
    expect((await project.run('--job a --force --wait 0s')).code).toBe(0);
    expect(await tick).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('heartbeat was not delivered'),
    });
    expect(project.read('.runtime/dispatch.log')).not.toContain('secret-uuid');
  });
});

test('an alert is sent when a job starts failing and when it recovers, is tried again, and mentions nobody', async () => {
  const slack = await useApi(failing);
  const { api, project } = await setUpInProcess([job('a')], { DISPATCH_ALERT_URL: `${slack.url}/hook` });
  const passing = api.handle;
  api.handle = (_, response) =>
    response.end(JSON.stringify({ ok: false, error: { error_code: `<!channel> <@U1> @here ${TOKEN}` } }));
  await project.tick('10:00:01');
  slack.handle = passing;
  for (const at of ['10:01:01', '10:02:01']) await project.tick(at);
  api.handle = passing;
  for (const at of ['10:03:01', '10:04:01']) await project.tick(at);

  const texts = slack.requests.map(({ body }) => JSON.parse(body).text);
  expect(texts).toEqual([
    expect.stringContaining('a is failing: api-error'),
    expect.stringContaining('a is failing: api-error'),
    expect.stringContaining('a recovered'),
  ]);
  expect(texts[0]).not.toMatch(/[<>]|@here/);
  expect(JSON.stringify(slack.requests)).not.toContain(TOKEN);
});
