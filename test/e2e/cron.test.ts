/** Debian's own cron and crontab, in a sandbox. */
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startExampleApi } from '../../ops/demo/example-api.ts';
import { setUp, useSandbox } from '../support/fixtures.ts';
import { BIN, job, ROOT, shipped } from '../support/project.ts';

const always = { schedule_policy: { mode: 'always' } };

async function sandboxed(manifest) {
  const { api, project } = await setUp(manifest);
  const { sh, under } = await useSandbox(project);
  // Thirty times as fast, so that a minute takes two seconds. Its jobs have the real clock.
  // fakeroot answers cron's call to set a job's groups, which a user namespace refuses.
  const startCron = () => sh("fakeroot faketime -f '+0 x30' cron -f >/dev/null 2>&1 &");
  const doctor = async () => {
    const { code, stdout } = await project.run('doctor --json', { under });
    const faults = JSON.parse(stdout).filter(({ status }) => status === 'fail');
    expect(code).toBe(faults.length > 0 ? 1 : 0);
    return Object.fromEntries(faults.map(({ check, message }) => [check, message]));
  };
  return { api, project, sh, under, startCron, doctor };
}

test('installed from "100% app 한글", the line reaches the guarded API; uninstalled, nothing more fires', async () => {
  const { project, sh, under, startCron } = await sandboxed(shipped('development'));
  const api = await startExampleApi({ envFile: project.path('dispatch.env') });
  onTestFinished(api.close);
  project.setEnv({ DEV_CRON_BASE_URL: api.url });
  const folder = "100% app 한글's";
  mkdirSync(project.path(folder));
  for (const name of ['dispatch.yaml', 'dispatch.env'])
    copyFileSync(project.path(name), project.path(`${folder}/${name}`));
  const canary = `* * * * * echo "$LOGNAME 한글" >>${project.path('canary')}`;
  await sh('crontab -', { input: `${canary}\n` });

  const manifest = ['-m', `${folder}/dispatch.yaml`];
  expect(await project.run(['install', ...manifest], { under })).toMatchObject({ code: 0, stderr: '' });
  await startCron();
  await expect.poll(() => api.handled).toContain('remindMatchCard');
  const output = project.path(`${folder}/.runtime/cron.out`);
  expect(statSync(output)).toMatchObject({ size: 0, mode: 0o100600 });

  await project.run(['uninstall', ...manifest], { under });
  expect(await sh('crontab -l')).toBe(canary);
  const minutesPass = async (count) => {
    project.write('canary', '');
    await expect.poll(() => project.read('canary').split('\n').length).toBeGreaterThan(count);
  };
  await minutesPass(2);
  rmSync(output);
  await minutesPass(2);
  expect(existsSync(output)).toBe(false);
});

test('doctor passes a healthy set-up, names each fault, and calls no job', async () => {
  const { api, project, sh, under, doctor } = await sandboxed([job('a', '0 0 29 2 *', always)]);
  expect(Object.keys(await doctor())).toEqual(['crontab', 'cron']);
  await project.run('install', { under });
  await sh('cron');
  expect(await doctor()).toEqual({});

  await sh('kill $(cat /run/crond.pid)');
  await project.tick('10:00:01');
  chmodSync(project.path('.runtime/main.lock'), 0o644);
  project.write('dispatch.env', `${project.read('dispatch.env')}KASI_SERVICE_KEY=a$b\n`);
  await sh(`echo "* * * * * root curl localhost:${api.port}/a" >/etc/cron.d/legacy`);
  api.stop();
  expect(await doctor()).toMatchObject({
    'env-file': expect.stringContaining('KASI_SERVICE_KEY (line 3)'),
    permissions: expect.stringContaining('main.lock is open'),
    strays: 'jobs would run twice: in /etc/cron.d/legacy, line 1 calls a',
    api: expect.stringContaining('nothing listens'),
    'last-tick': expect.stringContaining('2026-03-10'),
  });
  expect(api.requests).toEqual([]);
});

test("only root may look after another user's line, and what it makes belongs to that user", async () => {
  const { project, sh, under } = await sandboxed([job('a', '1m', always)]);
  // An ordinary user's sandbox has no second account, so there is only the refusal to see.
  if (process.getuid() !== 0) {
    const { code, stderr } = await project.run('install --dry-run --user nobody');
    expect([code, stderr]).toEqual([2, expect.stringContaining('Only root may use')]);
    return;
  }
  const run = (command) => project.run([command, '--user', 'nobody'], { under });
  expect((await run('install')).stderr).toContain('chown nobody');
  await project.tick('10:00:01');
  await sh('chown -R nobody dispatch.env .runtime');
  expect(await run('install')).toMatchObject({ code: 0, stderr: '' });
  expect(await sh('ls /var/spool/cron/crontabs')).toBe('nobody');

  const { stdout } = await run('doctor');
  for (const check of ['permissions', 'crontab', 'store', 'holidays'])
    expect(stdout).toMatch(new RegExp(`OK +${check}`));
  expect(stdout).toContain('the last tick came at 2026-03-10');
  await run('uninstall');
  expect([await sh('crontab -u nobody -l'), await sh('find .runtime ! -user nobody')]).toEqual(['', '']);

  // In a checkout, the directory goes to that user's home, which here is on another file system.
  await sh(`git init --quiet && install -d -o nobody /run/home
    sed '/^nobody:/s|:[^:]*:\\([^:]*\\)$|:/run/home:\\1|' /etc/passwd >/run/passwd && mount --bind /run/passwd /etc/passwd`);
  expect((await run('install')).stdout).toContain('to /run/home/.local/state/dispatch/');
  expect(await sh('find /run/home .runtime ! -user nobody && rm .runtime')).toBe('');
  expect((await run('doctor')).stdout).toContain('the last tick came at 2026-03-10');
});

test('under nvm, the line has that Node, and doctor notices when it has gone', async () => {
  const { project, sh, doctor } = await sandboxed([job('a')]);
  const home = project.path('.nvm/versions/node/v20');
  mkdirSync(`${home}/bin`, { recursive: true });
  copyFileSync(process.execPath, `${home}/bin/node`);
  // Some builds of Node look for their libraries beside them.
  symlinkSync(`${dirname(process.execPath)}/../lib`, `${home}/lib`);
  await sh(`'${home}/bin/node' '${BIN}' install`);
  expect(await doctor()).not.toHaveProperty('node');
  renameSync(home, `${home}-upgraded`);
  expect((await doctor()).node).toBe(`the line runs ${home}/bin/node, which is gone, so no tick starts`);
});

test('the EC2 installer takes a host to ticking, keeps its token, and undoes it', async () => {
  const { api, project, sh, startCron } = await sandboxed([job('a', '1m', always)]);
  // A copy of the script whose set-up does nothing, since a rebuild would pull `dist` from under the other tests.
  await sh(
    `mkdir -p checkout/ops && cp '${ROOT}ops/install-dev-ec2.sh' checkout/ops && : >checkout/ops/setup.sh && ln -s '${ROOT}bin' '${ROOT}dist' checkout`,
  );
  const installer = (words) =>
    sh(
      `PATH='${dirname(process.execPath)}':$PATH checkout/ops/install-dev-ec2.sh ${words} --manifest dispatch.yaml --env etc/dev-cron.env`,
    );

  await expect(installer('install')).rejects.toThrow(/cron is not running.*--systemd/);
  await startCron();
  await expect.poll(() => sh('cat /proc/[0-9]*/comm 2>/dev/null || true')).toContain('cron');
  const output = await installer(`install --base-url ${api.url}`);
  const env = project.read('etc/dev-cron.env');
  const token = /TOKEN=(\w{64})/.exec(env)[1];
  expect([statSync(project.path('etc/dev-cron.env')).mode & 0o777, output]).toEqual([
    0o600,
    expect.stringMatching(/OK +crontab/),
  ]);
  expect(output).not.toContain(token);
  await expect.poll(() => api.requests[0]?.headers['x-dev-cron-token']).toBe(token);

  expect(await installer('install')).toContain('needs no change');
  await installer('remove');
  expect([await sh('crontab -l'), project.read('etc/dev-cron.env')]).toEqual(['', env]);
});

test('the shell scripts pass shellcheck', async () => {
  const { sh } = await sandboxed([]);
  expect(
    await sh(`cd '${ROOT}' && shellcheck ops/*.sh ops/container/dispatch .ci/run test/support/bin/*`),
  ).toBe('');
});
