/** Each release is this Node, told that it is another. */
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { satisfies } from 'compare-versions';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { useProject } from '../support/fixtures.ts';
import { inProcess } from '../support/in-process.ts';
import { job, ROOT, TOKEN } from '../support/project.ts';

const { engines, dependencies } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));

function posingAs(project, release) {
  project.write('pose.cjs', `Object.defineProperty(process.versions, 'node', { value: '${release}' });`);
  return { NODE_OPTIONS: `--require ${project.path('pose.cjs')}` };
}

test.each([
  ['20.18.3', false],
  ['20.19.0', true],
  ['21.7.3', false],
  ['22.11.0', false],
  ['22.12.0', true],
  ['24.18.1', true],
  ['24.19.0', false],
  ['24.21.0', false],
  ['24.22.0', true],
  ['26.10.0', true],
  ['27.0.0', false],
])('engines and the check agree on Node %s', async (release, works) => {
  const env = posingAs(useProject(), release);
  const { failed } = await execa(process.execPath, [`${ROOT}bin/check-node.js`], { env, reject: false });
  expect([!failed, satisfies(release, engines.node)]).toEqual([works, works]);
});

test('the holiday table may be updated across a major', () => {
  expect(satisfies('6.2028.0', dependencies['@hyunbinseo/holidays-kr'])).toBe(true);
});

/** The scripts get a PATH with nothing that could install or change anything. */
function bareHost() {
  const project = useProject([job('a')]);
  mkdirSync(project.path('bin'));
  symlinkSync(process.execPath, project.path('bin/node'));
  symlinkSync('/usr/bin/dirname', project.path('bin/dirname'));
  const sh = (words, env = {}) =>
    execa('/bin/sh', words, {
      cwd: ROOT,
      env: { PATH: project.path('bin'), ...env },
      extendEnv: false,
      reject: false,
    });
  return { project, sh };
}

test('set-up and the installer refuse a faulty Node, with the reason', async () => {
  const { project, sh } = bareHost();
  for (const words of [['ops/setup.sh'], ['ops/install-dev-ec2.sh', 'install']]) {
    expect(await sh(words, posingAs(project, '24.21.0'))).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/Node 24.21.0 aborts ticks.*26\.$/),
    });
  }
});

test('the installer asks for the compiler that Node 20 needs', async () => {
  const { project, sh } = bareHost();
  rmSync(project.path('bin/node'));
  writeFileSync(project.path('bin/node'), '#!/bin/sh\necho v20.20.2\n', { mode: 0o700 });
  expect((await sh(['ops/install-dev-ec2.sh', 'install'])).stderr).toContain('install python3 make gcc-c++');
});

test("doctor checks the Node of the crontab's line", async () => {
  const project = useProject([job('a', '1m', { enabled: false })], {
    DEV_CRON_TOKEN: TOKEN,
    DEV_CRON_BASE_URL: 'http://127.0.0.1:1',
  });
  await inProcess(project).run('install');
  const nodeCheck = async () => (await project.json('doctor')).find(({ check }) => check === 'node');
  expect(await nodeCheck()).toMatchObject({ status: 'ok' });
  project.write(
    'crontab',
    `NODE_OPTIONS=${posingAs(project, '22.11.0').NODE_OPTIONS}\n${project.read('crontab')}`,
  );
  expect(await nodeCheck()).toMatchObject({
    status: 'fail',
    message: expect.stringContaining('Node 22.11.0 cannot load the holiday table'),
  });
});
