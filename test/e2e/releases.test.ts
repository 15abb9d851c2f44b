/** Releases behind a `current` link. The recipes of docs/deploys.md are run as they are written there. */
import { mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cronTick } from '../support/cron-line.ts';
import { setUp, useDatabase, useProject } from '../support/fixtures.ts';
import { inProcess } from '../support/in-process.ts';
import { BIN, ROOT, seoul } from '../support/project.ts';

const database = useDatabase();

/** The blocks of code under a heading. */
function recipe(heading) {
  const section = readFileSync(`${ROOT}docs/deploys.md`, 'utf8')
    .split(`\n## ${heading}\n`)[1]
    .split('\n## ')[0];
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);
}

const [SHARED, INSTALL, DEPLOY] = recipe('A deploy behind `current`');
const [RENAMED, CHECK_RENAME] = recipe('Renames');

const PROGRAMS = {
  dispatch: `exec '${process.execPath}' --require '${ROOT}test/support/clock.cjs' '${BIN}' "$@"`,
  systemctl: 'echo "$@" >>~/restarts',
  // A host is a folder here.
  ssh: 'export HOME="$1" && cd && exec sh -c "$2"',
};

function manifestOf(purge, report = '0 9 * * *', places = SHARED) {
  const rest = (path, schedule) => `    path: ${path}\n    schedule: "${schedule}"\n`;
  return `${places}jobs:\n${purge}${rest('/purge', '1m')}  - name: report\n${rest('/report', report)}`;
}

/** Its first release is current. The second renames a job and moves another. */
async function useHost(variables, places) {
  const { api, project } = await setUp([], variables);
  const releases = [
    manifestOf('  - name: checkMatch\n', undefined, places),
    manifestOf(RENAMED, '2 9 * * *', places),
  ];
  for (const folder of ['bin', 'app/shared', 'app/releases/1', 'app/releases/2'])
    mkdirSync(project.path(folder), { recursive: true });
  for (const [index, text] of releases.entries())
    project.write(`app/releases/${index + 1}/dispatch.yaml`, text);
  symlinkSync(project.path('dispatch.env'), project.path('app/shared/dispatch.env'));
  symlinkSync('releases/1', project.path('app/current'));
  for (const [name, text] of Object.entries(PROGRAMS))
    writeFileSync(project.path(`bin/${name}`), `#!/bin/sh\n${text}\n`, { mode: 0o755 });

  const sh = (script, at = '08:00:00', more = {}) => {
    const PATH = `${project.path('bin')}:${ROOT}test/support/bin:/usr/bin:/bin`;
    const env = {
      HOME: project.dir,
      PATH,
      TEST_CLOCK: String(seoul(at)),
      RELEASE: '2',
      PREVIOUS: '1',
      ...more,
    };
    return execa('sh', ['-ec', script], { env, extendEnv: false, cwd: project.dir, stdin: 'ignore' });
  };
  return {
    api,
    project,
    sh,
    tick: async (at) => expect(await cronTick(project, at)).toEqual({ code: 0, output: '' }),
  };
}

test('a deploy with a rename, and its rollback, keep the line, the claims and a pause', async () => {
  const { api, project, sh, tick } = await useHost();
  expect((await sh(INSTALL)).stderr).toBe('');
  const line = project.read('crontab');
  expect(line).toContain(project.path('app/current/dispatch.yaml'));
  await tick('08:59:01');

  const { stdout } = await sh(`cd app/releases/2\n${CHECK_RENAME}`, '08:59:10');
  expect(stdout).toMatch(
    /changed expireMatches\n {2}name: .*\n {2}id: .*\nchanged report.*checkMatch +schedule +passed +PASS/s,
  );
  await sh(DEPLOY, '08:59:20');
  await tick('08:59:30');
  await sh('cd app/current; dispatch pause expireMatches', '08:59:40');
  await tick('09:02:01');
  await sh(recipe('Rollback')[0], '09:02:30');
  await tick('09:03:01');

  expect([api.jobs(), project.read('restarts'), readlinkSync(project.path('app/current'))]).toEqual([
    ['purge', 'report'],
    'restart coupler-api\n'.repeat(2),
    'releases/1',
  ]);
  expect((await sh('cd app/releases/1; dispatch doctor || true')).stdout).toMatch(/OK +crontab/);
  await sh('cd app/releases/2; dispatch uninstall');
  expect(project.read('crontab')).toBe('');
});

test('a rolling deploy of two hosts calls each slot once', async () => {
  const variables = { DISPATCH_STORE_URL: await database.create() };
  const hosts = [await useHost(variables), await useHost(variables)];
  const [rolling] = recipe('A rolling deploy of two hosts');
  const tick = (at) => Promise.all(hosts.map((host) => host.tick(at)));
  await Promise.all(hosts.map(({ sh }) => sh(INSTALL)));
  await tick('08:58:01');
  await hosts[0].sh(rolling, '08:58:30', { HOSTS: hosts.map(({ project }) => project.dir).join(' ') });
  for (const at of ['08:58:40', '08:59:01']) await tick(at);

  const slots = hosts
    .flatMap(({ api }) => api.requests)
    .map(({ headers }) => headers['x-dispatch-scheduled-at']);
  expect(slots.map((slot) => slot.slice(11, 16)).sort()).toEqual(['08:58', '08:59']);
  expect(hosts.map(({ project }) => readlinkSync(project.path('app/current')))).toEqual([
    'releases/2',
    'releases/2',
  ]);
});

test('a later release takes over a block that was pinned to an earlier one', async () => {
  const { project, sh } = await useHost({}, 'env_file: ../../shared/dispatch.env\n');
  await sh(
    'cd app/releases/1; dispatch install; ln -sfn releases/2 ~/app/current; cd ~/app/current; dispatch install',
  );
  expect(project.read('crontab').match(/--manifest \S+/g)).toEqual([
    `--manifest ${project.path('app/current/dispatch.yaml')}`,
  ]);
});

test('init names the manifest after its folder, and keeps the secrets and the store out of git', async () => {
  const project = inProcess(useProject());
  for (const folder of ['급여 api', '2024']) mkdirSync(project.path(folder));
  project.write('2024/.gitignore', '/.runtime/\nnode_modules');
  for (const folder of ['급여 api', '2024']) {
    for (const command of ['init', 'install']) await project.run([command, '-m', `${folder}/dispatch.yaml`]);
  }
  expect(project.read('crontab').match(/BEGIN.*/g)).toEqual([
    'BEGIN dispatch 급여-api',
    'BEGIN dispatch 2024',
  ]);
  expect([project.read('급여 api/.gitignore'), project.read('2024/.gitignore')]).toEqual([
    'dispatch.env\n.runtime\n',
    '/.runtime/\nnode_modules\ndispatch.env\n',
  ]);
});
