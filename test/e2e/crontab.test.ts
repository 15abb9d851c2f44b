/** Editing and importing, on a crontab that is a file. cron.test.ts has the real programs. */
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { setUp } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job, shipped, TOKEN } from '../support/project.ts';

const OTHERS = Buffer.concat([
  Buffer.from(`MAILTO=""\n# 매일 백업\n0 3 * * * echo "$HOME" '100\\%'  \n\n# `),
  Buffer.from([0xb9, 0xe9, 0x0a]),
]);
const STRAY = '*/5 * * * * curl -H "x-cron-token: hunter2" http://localhost:3002/a >/dev/null\n';

async function withCrontab(content, manifest = [job('a')], start = setUpInProcess) {
  const { project } = await start(manifest, { DEV_CRON_BASE_URL: 'http://127.0.0.1:3002' });
  if (content !== undefined) project.write('crontab', content);
  return { project, table: () => readFileSync(project.path('crontab')) };
}

test('install twice and uninstall leave the other lines byte for byte, with a backup', async () => {
  const { project, table } = await withCrontab(OTHERS);
  const { backup } = await project.json('install');
  expect([readFileSync(backup), statSync(backup).mode & 0o777]).toEqual([OTHERS, 0o600]);
  const installed = table();
  expect(installed.subarray(0, OTHERS.length)).toEqual(OTHERS);
  expect(String(installed.subarray(OTHERS.length))).toMatch(
    /^# BEGIN dispatch dispatch\n\* \* \* \* \* .* --quiet .*\n# END dispatch dispatch\n$/,
  );
  for (const part of [process.execPath, ...['dispatch.yaml', 'dispatch.env', '.runtime'].map(project.path)])
    expect(String(installed)).toContain(` ${part} `);
  expect(String(installed)).not.toContain(TOKEN);

  expect([await project.json('install'), table()]).toMatchObject([
    { changed: false, backup: null },
    installed,
  ]);
  await project.run('uninstall');
  expect([await project.json('uninstall'), table()]).toMatchObject([{ changed: false }, OTHERS]);
});

test('no crontab is an empty one, but a failure to read it stops everything', async () => {
  const { project, table } = await withCrontab();
  expect((await project.run('install')).code).toBe(0);
  const installed = table();
  project.write('crontab.denied', '');
  expect([await project.run('uninstall'), table()]).toMatchObject([
    { code: 1, stderr: expect.stringContaining('Permission denied') },
    installed,
  ]);
});

test('a write that does not read back is reported, with the backup', async () => {
  const { project } = await withCrontab(OTHERS);
  project.write('crontab.lossy', '');
  expect(await project.run('install')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/does not read back.*\.bak/),
  });
});

test('a line that calls a job is refused, replaced and restored, and never shown', async () => {
  const near = '* * * * * curl http://localhost:3002/a/b http://localhost/ab >/tmp/a\n';
  const { project, table } = await withCrontab(STRAY + near);
  const refused = await project.run('install');
  const dry = await project.run('install --replace --dry-run');
  expect([refused, dry]).toMatchObject([
    { code: 2, stderr: expect.stringContaining('line 1 calls a.') },
    { code: 0, stdout: expect.stringContaining('+ # BEGIN') },
  ]);
  expect([String(table()), existsSync(project.path('.runtime'))]).toEqual([STRAY + near, false]);
  expect(JSON.stringify([refused, dry])).not.toContain('hunter2');

  await project.run('install --replace');
  expect(String(table())).toContain(`# replaced by dispatch dispatch: ${STRAY}${near}`);
  await project.run('uninstall --restore');
  expect(String(table())).toBe(STRAY + near);
});

test.each([
  ['an unpaired marker', '# BEGIN dispatch dispatch\n0 3 * * * backup\n', /unpaired/],
  [
    'a line that calls a job and more',
    '* * * * * curl localhost:3002/a; curl localhost/other\n',
    /Split or remove/,
  ],
  ['a variable that the tick would refuse', 'NODE_ENV=production\n', /refuses a development manifest/],
])('install leaves a crontab with %s alone', async (_, content, message) => {
  const { project, table } = await withCrontab(content);
  expect([(await project.run('install --replace')).stderr, String(table())]).toEqual([
    expect.stringMatching(message),
    content,
  ]);
});

test("install takes no token from the shell, since cron's tick will have none", async () => {
  const { project } = await withCrontab('');
  project.setEnv({ DEV_CRON_TOKEN: undefined });
  expect(await project.run('install', { env: { DEV_CRON_TOKEN: TOKEN } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is not set'),
  });
});

test("manifests live side by side, and one cannot take a namesake's block", async () => {
  const { project, table } = await withCrontab('');
  mkdirSync(project.path('other'));
  for (const name of ['other/dispatch.yaml', 'other/second.yaml'])
    project.write(name, JSON.stringify({ jobs: [job('b')] }));
  await project.run('install');
  expect((await project.run('install -m other/dispatch.yaml --env dispatch.env')).stderr).toContain(
    'belongs to',
  );
  await project.run('install -m other/second.yaml --env dispatch.env');
  await project.run('uninstall');
  expect(String(table()).match(/^#.*/gm)).toEqual(['# BEGIN dispatch second', '# END dispatch second']);
});

test('uninstall works with a broken manifest and a broken store', async () => {
  const { project, table } = await withCrontab(OTHERS, { name: 'named', jobs: [job('a')] });
  await project.run('install');
  project.write('dispatch.yaml', '\t{[');
  project.write('.runtime/dispatch.db', 'damaged');
  expect([(await project.run('uninstall')).code, table()]).toEqual([0, OTHERS]);
  expect(readdirSync(project.path('.runtime')).filter((name) => name.endsWith('.bak'))).toHaveLength(2);
});

describe('import', () => {
  const { jobs } = parse(shipped('production'));
  const lineOf = ({ name, schedule, path, enabled = true }) =>
    `${enabled ? '' : '# '}${name === 'match2Day' ? '*,30 * * * *' : schedule} curl -s -H "x-cron-token: $TOKEN" http://localhost:3002${path} >/dev/null 2>&1\n`;
  const legacy = `TOKEN=hunter2\n${jobs.map(lineOf).join('')}0 2 * * * /opt/backup.sh\n`;

  test("keeps the behaviour of production's 14 lines, and flags the typo", async () => {
    const { project } = await withCrontab(legacy, [], setUp);
    const env = { TZ: 'Europe/Paris' };
    const { code, stdout, stderr } = await project.run('import', { env });
    expect(parse(stdout)).toMatchObject({
      ...{
        environment: 'production',
        timezone: 'Europe/Paris',
        defaults: { base_url: 'http://localhost:3002', schedule_policy: { mode: 'always' } },
      },
      jobs: jobs.map(({ name, path, enabled }) => ({
        name,
        path,
        ...(enabled === false ? { enabled } : {}),
      })),
    });
    expect([code, stderr.split('\n')]).toEqual([
      0,
      [
        /line 16 was not converted/,
        /lines 2, 3, .* 15: .*x-cron-token/,
        /no time limit/,
        /line 3: .*match2Day.*"0,30"/,
      ].map((warning) => expect.stringMatching(warning)),
    ]);
    expect(stdout + stderr).not.toContain('hunter2');
    for (const same of [
      project.run('import crontab', { env }),
      project.run('import', { env, input: `\uFEFF${legacy}` }),
    ])
      expect((await same).stdout).toBe(stdout);

    project.setManifest(stdout);
    project.write('dispatch.env', '');
    expect(await project.json('import --check', { env })).toMatchObject({ ok: true, drift: [] });
  });

  test('a tab or a direction mark in a body reaches the printed manifest as it is', async () => {
    const bodies = ['a\tb', 'a\u200fb'];
    const { project } = await withCrontab(
      bodies.map((body) => `@daily curl -d '${body}' localhost:3002/a\n`).join(''),
    );
    const { jobs } = parse((await project.run('import crontab')).stdout);
    expect(jobs.map(({ body_text }) => body_text)).toEqual(bodies);
  });

  test('--check names each kind of drift, and knows two spellings of one schedule', async () => {
    const { project } = await withCrontab(legacy.replaceAll('*/30 ', '0,30 '), shipped('production'));
    project.write('dispatch.env', '');
    expect(await project.run('import crontab --check --timezone Asia/Seoul')).toMatchObject({
      code: 1,
      stdout: 'schedule  match2Day is "*,30 * * * *" on line 3, and "*/30 * * * *" in the manifest',
    });
    project.write('crontab', legacy.replace('/matchToday', '/matchTodya'));
    const { drift } = await project.json('import crontab --check');
    expect(drift.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
      'schedule /admin/cron/match2Day',
      'missing /admin/cron/matchTodya',
      'extra /admin/cron/matchToday',
    ]);
  });
});
