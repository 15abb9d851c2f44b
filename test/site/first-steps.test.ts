/** `init`, `validate` and `install`, as a new user meets them. */
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { lintManifest } from '../../src/manifest/lint.ts';
import { inspect } from '../../src/manifest/settings.ts';
import { cronTick } from '../support/cron-line.ts';
import { useApi, useProject } from '../support/fixtures.ts';
import { inProcess, setUpInProcess } from '../support/in-process.ts';
import { job, ROOT, seoul } from '../support/project.ts';

const README_MANIFEST = /^```yaml\n(.*?)^```/ms.exec(readFileSync(`${ROOT}README.md`, 'utf8'))[1];

async function initialised(words) {
  const api = await useApi();
  const project = inProcess(useProject());
  await project.run(words);
  project.write('dispatch.env', project.read('dispatch.env').replace('http://127.0.0.1:3000', api.url));
  return { api, project };
}

async function errorsOf(project, words = 'validate') {
  return (await project.json(words)).errors.map(({ message }) => message);
}

test("what init wrote goes on with the README's manifest, which has no name", async () => {
  const { project } = await initialised('init');
  await project.tick('08:59:01');
  const { name } = await project.json('status');
  project.setManifest(README_MANIFEST);
  expect(await project.tick('09:00:01')).toContain('morningBriefing PASS ok');
  expect((await project.json('status')).name).toBe(name);

  cpSync(project.path('dispatch.yaml'), project.path('other.yaml'));
  expect(await errorsOf(project, 'validate -m other.yaml')).toEqual([
    expect.stringContaining('belongs to the manifest'),
  ]);
});

test('init --production writes a production manifest and its variables', async () => {
  const { api, project } = await initialised('init --production');
  project.setManifest(project.read('dispatch.yaml').replace(/^jobs:.*/ms, README_MANIFEST));
  await project.tick('09:00:01');
  expect(api.requests[0].headers['x-cron-token']).toHaveLength(64);

  project.setManifest(README_MANIFEST);
  expect(await errorsOf(project)).toContainEqual(expect.stringContaining('switch to production'));
});

test('validate fails on what would refuse the installed line', async () => {
  const { project } = await setUpInProcess([job('a')]);
  await project.run('install');
  expect(await errorsOf(project)).toEqual([]);
  const table = project.read('crontab');
  const refuses = async (words) => {
    expect((await cronTick(project, '10:00:01')).code).toBe(2);
    expect(await errorsOf(project)).toContainEqual(expect.stringContaining(words));
  };

  project.write('crontab', `NODE_ENV=production\n${table}`);
  expect(await errorsOf(project)).toEqual([expect.stringContaining('NODE_ENV')]);
  project.write('crontab', table);
  rmSync(project.path('.runtime/dispatch.db'));
  await refuses('installed with');
  rmSync(project.path('dispatch.env'));
  await refuses('does not exist');
});

test('validate fails on a certificate file that is not there', async () => {
  const { project } = await setUpInProcess([job('a')], {
    DISPATCH_STORE_URL: 'mysql://app@127.0.0.1:9/jobs?ssl-ca=/absent/ca.pem',
  });
  expect(await errorsOf(project)).toEqual([expect.stringMatching(/DISPATCH_STORE_URL: .*TLS ca/)]);
});

test('install shows the warnings of validate', async () => {
  const { project } = await setUpInProcess([job('payroll', '* 9 25 * *')]);
  expect((await project.run('install')).stderr).toMatch(/warning: .*payroll: .* 60 times/);
});

test.each([
  ['* 9 25 * *', /60 times.*"0 9 25 \* \*"/],
  ['* 9 * * *', /60 times/],
  ['* * 25 * *', /60 times/],
  ['* 0 9 * * ?', /60 times.*"0 0 9 \* \* \?"/],
  ['0 9 31 * *', /day 31.*\bL\b.*"0 0 9 L \* \?"/],
  ['0 9 15,30 * *', /day 30.*\bL\b/],
  ['0 0 9 29W * ?', /day 29.*\bL\b/],
  ['* * * * *'],
  ['* 9-18 * * mon-fri'],
  ['0-59 9 * * *'],
  ['0 9 31 3,12 *'],
  ['0 9 28-31 * *'],
  ['0 9 28,29,30,31 * *'],
  ['0 9 */2 * *'],
  ['0 0 9 L * ?'],
])('the lints of %s', (schedule, pattern = undefined) => {
  const project = useProject([job('a', schedule, { schedule_policy: { mode: 'always' } })]);
  const { settings } = inspect({ manifest: project.path('dispatch.yaml') }, 'preview', {});
  expect(lintManifest(settings, seoul('10:00:00')).map(({ message }) => message)).toEqual(
    pattern ? [expect.stringMatching(pattern)] : [],
  );
});
