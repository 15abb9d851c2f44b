/** From `curl` lines to the one line, with no call stopped or doubled. Nothing here calls an address. */
import { existsSync, rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useProject, useSandbox } from '../support/fixtures.ts';
import { inProcess, setUpInProcess } from '../support/in-process.ts';
import { job, TOKEN } from '../support/project.ts';

const API = 'http://localhost:3002';
const KEY = 'Zk3vQ9xT7bLm2RpW8sYd4HnC';

function withLines(lines, jobs = [job('a')]) {
  const project = useProject(jobs, { DEV_CRON_BASE_URL: 'http://127.0.0.1:3002', DEV_CRON_TOKEN: TOKEN });
  project.write('crontab', `${lines.join('\n')}\n`);
  return project;
}

const liveLines = (project) =>
  project
    .read('crontab')
    .split('\n')
    .filter((line) => /^[^#].*(curl|wget)/.test(line));

test('the documented steps replace every line, and --check notices each later change', async () => {
  const project = withLines([
    `0 * * * * wget -qO- ${API}/drupal/${KEY}`,
    `-0 9 * * * curl -X PUT -H "x-cron-token: ${TOKEN}" -d "days=3&password=it's" ${API}/purge`,
    `* * * * * curl "${API}/c/{a,b}"`,
    `* * * * * sleep 30; curl "${API}/c/{a,b}"`,
    `0 3 * * * . /etc/api.env; curl ${API}/sourced/$SECRET`,
  ]);
  for (const name of ['dispatch.yaml', 'dispatch.env']) rmSync(project.path(name));
  const imported = await project.run('import --env-out secrets.env');
  const secrets = project.read('secrets.env');
  expect([secrets, statSync(project.path('secrets.env')).mode & 0o777]).toEqual([
    `CRON_KEY='${KEY}'\nPASSWORD="it's"\n# SECRET=\nCRON_TOKEN='${TOKEN}'\n`,
    0o600,
  ]);
  expect([await project.run('import --env-out secrets.env'), project.read('secrets.env')]).toMatchObject([
    { code: 2, stdout: '', stderr: expect.stringContaining('exists') },
    secrets,
  ]);

  project.setManifest(imported.stdout);
  await project.run('init');
  expect(project.read('dispatch.env')).not.toContain('BASE_URL');
  project.write('dispatch.env', `${project.read('dispatch.env')}${secrets}SECRET=from-the-file\n`);
  expect((await project.run('import --check')).code).toBe(0);
  project.write(
    'dispatch.env',
    `${project.read('dispatch.env')}DISPATCH_ALERT_URL=http://127.0.0.1:9/hook\n`,
  );
  const installed = await project.run('install --replace');
  expect([installed.code, liveLines(project)]).toEqual([0, []]);

  const driftAfter = async (from, to) => {
    project.setManifest(imported.stdout.replace(from, to));
    return (await project.json('import --check')).drift.map(
      ({ kind, differences }) => `${kind} ${differences}`,
    );
  };
  expect(await driftAfter('days=3', 'days=30')).toEqual(['request body']);
  expect(await driftAfter(':3002', ':3003')).toEqual(Array(5).fill('request address'));
  expect(JSON.stringify([imported, installed])).not.toMatch(new RegExp(`${KEY}|it's|${TOKEN}`));
});

test('a line for another host, another port or a disabled job stays live, and is named', async () => {
  const others = [
    '* * * * * curl https://shop.example.invalid/a',
    '* * * * * curl shop.example.invalid/a',
    '* * * * * curl localhost:3003/a',
    `* * * * * curl ${API}/off`,
  ];
  const project = inProcess(
    withLines([...others, `* * * * * curl ${API}/a`], [job('a'), job('off', '1m', { enabled: false })]),
  );
  const { warnings } = await project.json('install --replace');
  expect([liveLines(project), warnings]).toEqual([
    others,
    [/line 1 .*another address/, /line 2 .*another/, /line 3 .*another/, /line 4 .*disabled/].map((warning) =>
      expect.stringMatching(warning),
    ),
  ]);
});

test('a line that its job does not fully replace stops the install, with the reason', async () => {
  const lines = [
    [`* * * * * curl -X POST ${API}/a`, 'its method'],
    [`* * * * * curl "${API}/a?tenant=2"`, 'its query'],
    [`* * * * * curl -u me:hunter2 -H 'Host: shop' ${API}/a`, 'its header authorization, header host'],
    [`* * * * * curl "${API}/{a,b}"`, 'something else too'],
    [`* * * * * curl ${API}/a; /opt/backup.sh`, 'another command'],
    [`~ * * * * curl ${API}/a`, 'at random'],
    [`0 18 * * * curl ${API}/daily`, 'no job fires at its times'],
  ];
  const table = [...lines.map(([line]) => line), `0 9 * * * curl ${API}/daily`];
  const project = inProcess(withLines(table, [job('a'), job('daily', '0 9 * * *')]));
  const { code, stderr } = await project.run('install --replace');
  for (const [index, [, reason]] of lines.entries())
    expect(stderr).toMatch(new RegExp(`line ${index + 1} .*${reason}`));
  expect([code, liveLines(project)]).toEqual([2, table]);
  expect(stderr).not.toMatch(/hunter2|line 8/);
});

test('a job that takes over a line on another schedule does so with a warning', async () => {
  const project = inProcess(withLines([`*,30 * * * * curl ${API}/a`], [job('a', '*/30 * * * *')]));
  expect([(await project.json('install --replace')).warnings, liveLines(project)]).toEqual([
    [expect.stringContaining('line 1 fires at times when a does not')],
    [],
  ]);
});

test('--check does not agree while a line that may call this host is unconverted', async () => {
  const project = inProcess(
    withLines([
      `* * * * * curl ${API}/a`,
      `0 0 * * * curl -F report=@x ${API}/upload`,
      '0 0 * * * curl $UNSET/b',
      '0 0 * * * mysqldump -h 127.0.0.1 shop >$HOME/shop.sql && curl https://ping.example.invalid/1',
    ]),
  );
  expect(await project.json('import crontab --check')).toMatchObject({
    ok: false,
    drift: [2, 3].map((line) => ({ kind: 'unconverted', line })),
  });
});

test("busybox's words for no crontab are understood", async () => {
  const { project } = await setUpInProcess([job('a')]);
  project.write('crontab.busybox', '');
  expect([(await project.run('install')).code, existsSync(project.path('crontab'))]).toEqual([0, true]);
});

test("doctor and install see what cron sees outside the user's crontab", async () => {
  const { api, project } = await setUpInProcess([job('a', '1m')]);
  const { sh, under } = await useSandbox(project);
  const diagnosis = async (name) =>
    (await project.json('doctor', { under })).find(({ check }) => check === name);
  await sh(
    `echo '-~ * * * * root curl ${api.url}/a' >/etc/cron.d/api.cron && cp /etc/cron.d/api.cron /etc/cron.d/api.rpmsave`,
  );
  await sh(`echo '@daily curl -F a=1 ${api.url}/upload' | crontab -`);
  expect(await diagnosis('strays')).toMatchObject({
    status: 'warn',
    message: expect.stringMatching(/line 1 may call this host.*api\.cron, line 1 calls a; Debian's[^;]*$/),
  });

  // On a host whose daemon has cronie's name, that file is run.
  await sh('mount -t tmpfs tmpfs /usr/sbin && touch /usr/sbin/crond');
  expect(await diagnosis('strays')).toMatchObject({
    status: 'fail',
    message: 'jobs would run twice: in /etc/cron.d/api.cron, line 1 calls a',
  });

  await sh(
    `echo 'NODE_ENV="production"' >/run/environment && mount --bind /run/environment /etc/environment`,
  );
  expect(await project.run('install', { under })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/\/etc\/environment.*NODE_ENV=production/),
  });
});

test('validate and doctor name an unused base URL, and doctor a dispatcher that is switched off', async () => {
  const { api, project } = await setUpInProcess([], {
    DEV_CRON_BASE_URL: 'http://127.0.0.1:3000',
    DEV_CRON_ENABLED: 'false',
  });
  project.setManifest({ defaults: { base_url: api.url }, jobs: [job('a')] });
  expect((await project.run('validate')).stdout).toContain('no job calls DEV_CRON_BASE_URL');
  const warnings = (await project.json('doctor')).filter(({ status }) => status === 'warn');
  expect(Object.fromEntries(warnings.map(({ check, message }) => [check, message]))).toMatchObject({
    configuration: expect.stringContaining('switched off'),
    api: expect.stringContaining('no job calls'),
  });
});
