/** `install --systemd`. `systemd-analyze` is the real one; `systemctl` and `loginctl` are in test/support/bin. */
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job, ROOT } from '../support/project.ts';

const AS_USER = ['unshare', '--map-user=65534', '--map-group=65534'];
const OWN_FOLDER = 'mount --bind "$HOME/system" /etc/systemd/system && exec "$@"';
const AS_ROOT = ['unshare', '--mount', '--map-root-user', 'sh', '-c', OWN_FOLDER, 'sh'];
const USER_UNITS = '.config/systemd/user';

async function host(under, manifest = { name: 'shop', jobs: [job('a')] }) {
  const { api, project } = await setUp(manifest);
  mkdirSync(project.path('system'));
  const run = (words) => project.run(words, { under });
  return {
    api,
    project,
    run,
    /** What systemctl has been asked to do since the last look. */
    asked() {
      const log = existsSync(project.path('systemd.log')) ? project.read('systemd.log') : '';
      project.write('systemd.log', '');
      return log.split('\n').filter(Boolean);
    },
    faults: async () =>
      (await project.json('doctor', { under }))
        .filter(({ status }) => status === 'fail')
        .map(({ check, message, fix }) => `${check}: ${message}; ${fix}`),
  };
}

/** What systemd makes of a unit. It reads the file, and starts nothing. */
async function verify(project, path) {
  const analyze = (env) =>
    execa('systemd-analyze', ['verify', '--man=no', path], { all: true, env, cwd: project.dir });
  expect((await analyze({})).all).not.toContain('dispatch');
  return /Command Line: (.*)/.exec((await analyze({ SYSTEMD_LOG_LEVEL: 'debug' })).all)[1];
}

test.each([
  ['a user', AS_USER, USER_UNITS, '--user '],
  ['root', AS_ROOT, 'system', ''],
])(
  'for %s it writes a valid unit and starts it, and uninstall undoes that',
  async (_, under, folder, flag) => {
    const { project, run, asked, faults } = await host(under);
    const path = project.path(`${folder}/dispatch-shop.service`);
    expect((await run('install --systemd --dry-run')).stdout).toMatch(/^\+ ExecStart=.* run --manifest /m);
    expect([asked(), existsSync(path), existsSync(project.path('.runtime'))]).toEqual([[], false, false]);

    expect(await run('install --systemd')).toMatchObject({ code: 0, stderr: '' });
    const steps = (...words) => words.map((word) => flag + word.replace('%', 'dispatch-shop.service'));
    expect(asked()).toEqual(steps('daemon-reload', 'enable %', 'restart %'));
    await verify(project, path);
    expect(await faults()).toEqual([]);
    expect((await run('install --systemd')).stdout).toContain('needs no change');
    expect(asked()).toEqual(steps('daemon-reload', 'enable %', 'start %'));

    project.setManifest('jobs: [');
    expect(await run('uninstall')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Stopped and removed'),
    });
    expect([asked(), readdirSync(project.path(folder))]).toEqual([
      steps('disable --now %', 'daemon-reload'),
      [],
    ]);
  },
);

test('systemd reads odd paths and a Korean name as they are, and a new name replaces the unit', async () => {
  const { project, run, asked } = await host(AS_USER);
  await run('install --systemd');
  project.setManifest({ name: '가게', jobs: [job('a')] });
  const words = ['--runtime-dir', '100% "my" $HOME\\한글'];
  expect((await run(['install', '--systemd', ...words])).code).toBe(0);
  const id = String.raw`dispatch-\xea\xb0\x80\xea\xb2\x8c.service`;
  expect(readdirSync(project.path(USER_UNITS))).toEqual([id]);
  expect(asked()).toContain('--user disable --now dispatch-shop.service');
  // It shows a word in a shell's double quotes, and turns `$$` into `$` only as it starts the program.
  expect(await verify(project, project.path(`${USER_UNITS}/${id}`))).toContain(
    String.raw`/100% \"my\" \$\$HOME\\`,
  );
  expect((await run(['doctor', ...words])).stdout).toMatch(/OK +unit/);
});

test("the unit's command keeps to its store, and so do controls", async () => {
  const { api, project, run } = await host(AS_USER);
  await run('install --systemd --runtime-dir state');
  expect((await run('pause a')).stderr).toMatch(/the installed unit uses the runtime directory .*state/);

  rmSync(project.path('state'), { recursive: true });
  const unit = project.read(`${USER_UNITS}/dispatch-shop.service`);
  const child = project.start(/^ExecStart=\S+ \S+ (.*)/m.exec(unit)[1].split(' '), {
    env: { DISPATCH_STORE_ID: /DISPATCH_STORE_ID=(.+)/.exec(unit)[1] },
  });
  child.stderr.once('data', () => child.kill());
  expect(await child).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('installed with') });
  expect(api.requests).toEqual([]);
  expect((await run('install --systemd --runtime-dir state')).stderr).toContain('Gone with it');
});

test('in a checkout, the unit names the place that the runtime directory has moved to', async () => {
  const { project, run, faults } = await host(AS_USER);
  mkdirSync(project.path('.git'));
  await run('pause a');
  await run('install --systemd');
  rmSync(project.path('.runtime'));
  expect(project.read(`${USER_UNITS}/dispatch-shop.service`)).toMatch(
    /--runtime-dir \S+\/.local\/state\/dispatch\/shop-/,
  );
  expect([(await run('status')).stdout, await faults()]).toEqual([expect.stringContaining('paused'), []]);
});

test('a manifest is in the crontab or in a unit, and never takes the unit of another', async () => {
  const { api, project, run } = await host(AS_USER);
  const refusal = async (words) => {
    const { code, stderr } = await run(words);
    return code === 2 ? stderr : code;
  };
  project.write('crontab', `* * * * * curl ${api.url}/a\n`);
  expect(await refusal('install --systemd')).toContain('would run twice');
  project.write('crontab', '');
  await run('install');
  expect(await refusal('install --systemd')).toContain('is in the crontab');
  await run('uninstall');
  await run('install --systemd');
  expect(await refusal('install')).toContain('dispatch-shop.service');

  project.write('other.yaml', project.read('dispatch.yaml'));
  const other = '-m other.yaml --runtime-dir other';
  expect(await refusal(`install --systemd ${other}`)).toContain("is not this manifest's");
  expect((await run(`uninstall --systemd ${other}`)).stdout).toContain('has no unit for "shop"');
});

test('the EC2 installer offers a unit where there is no cron, and installs it', async () => {
  const { project, asked } = await host(AS_USER);
  // A checkout whose set-up does nothing, and a PATH with no crontab.
  await execa({ cwd: project.dir, env: { ROOT, NODE: process.execPath } })('sh', [
    '-ec',
    `mkdir -p checkout/ops path && cp "$ROOT/ops/install-dev-ec2.sh" checkout/ops && : >checkout/ops/setup.sh
     ln -s "$ROOT/bin" "$ROOT/dist" checkout
     ln -s "$ROOT"/test/support/bin/*ctl "$NODE" $(PATH=/usr/bin:$PATH which sh unshare dirname grep cat flock python3 make g++) path`,
  ]);
  const installer = (words) =>
    execa('unshare', [...AS_USER.slice(1), 'sh', 'checkout/ops/install-dev-ec2.sh', ...words.split(' ')], {
      ...{ cwd: project.dir, extendEnv: false, reject: false },
      env: { HOME: project.dir, PATH: project.path('path') },
    });
  const paths = '--manifest dispatch.yaml --env dispatch.env';
  expect((await installer(`install ${paths}`)).stderr).toMatch(/cron is missing.*again with --systemd/);
  expect(await installer(`install --systemd ${paths}`)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/OK +systemd/),
  });
  await installer(`remove ${paths}`);
  expect(asked()).toContain('--user disable --now dispatch-shop.service');
});

test('it changes nothing where systemd is out of reach, and doctor says what keeps the unit from running', async () => {
  const { project, run, faults } = await host(AS_USER);
  project.write('systemd.down', '');
  expect(await run('install --systemd')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('without su'),
  });
  expect(existsSync(project.path(USER_UNITS))).toBe(false);

  renameSync(project.path('systemd.down'), project.path('linger.denied'));
  expect((await run('install --systemd')).stderr).toContain('sudo loginctl enable-linger nobody');
  expect(await faults()).toEqual([expect.stringContaining('will stop when nobody logs out')]);
  project.write('systemd.state', 'ActiveState=failed\n');
  const path = `${USER_UNITS}/dispatch-shop.service`;
  project.write(path, project.read(path).replace(process.execPath, '/gone/node'));
  expect(await faults()).toEqual([
    expect.stringMatching(/^unit: .* not what install would write/),
    'node: the unit runs /gone/node, which is gone, so no tick starts; dispatch install --systemd',
    expect.stringContaining(
      'is failed, so no tick starts; see `journalctl --user --unit dispatch-shop.service`',
    ),
  ]);
});
