/** `install` takes the runtime directory out of a checkout or a release. */
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { cronTick } from '../support/cron-line.ts';
import { stall } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

/** The project's folder is the home, and each of `folders` below it has a copy of the manifest and the env file. */
async function useHome(...folders) {
  const { api, project } = await setUpInProcess([job('purge'), job('report')]);
  for (const folder of folders) {
    mkdirSync(project.path(folder), { recursive: true });
    for (const file of ['dispatch.yaml', 'dispatch.env'])
      cpSync(project.path(file), project.path(`${folder}/${file}`));
    if (!folder.includes('/')) await execa('git', ['init', '--quiet'], { cwd: project.path(folder) });
  }
  const from = (folder, more = {}) => ({ cwd: project.path(folder), at: '09:00:00', ...more });
  const pausedIn = async (folder, more) =>
    (await project.json('list', from(folder, more))).filter(({ paused }) => paused).map(({ name }) => name);
  return { api, project, from, pausedIn };
}

function useHomeOnAnotherDisk(project) {
  const home = mkdtempSync('/dev/shm/dispatch-test-');
  onTestFinished(() => rmSync(home, { recursive: true }));
  expect(statSync(home).dev).not.toBe(statSync(project.dir).dev);
  return home;
}

test('git clean takes only the link, and a namesake in another checkout has a store of its own', async () => {
  const { api, project, from, pausedIn } = await useHome('shop', 'blog');
  await project.run('pause purge', from('shop'));
  const preview = await project.json('install --dry-run', from('shop'));
  expect(existsSync(project.path('.local'))).toBe(false);

  const outcome = await project.json('install', from('shop'));
  const place = readlinkSync(project.path('shop/.runtime'));
  expect(dirname(place)).toBe(project.path('.local/state/dispatch'));
  expect(outcome).toMatchObject({
    moved: { from: project.path('shop/.runtime'), to: place },
    difference: preview.difference,
    warnings: [],
  });
  expect(project.read('crontab')).toContain(`--runtime-dir ${place} `);

  await execa('git', ['clean', '-xdf', '--', '.runtime'], { cwd: project.path('shop') });
  expect([(await cronTick(project, '10:00:01')).code, api.jobs()]).toEqual([0, ['report']]);
  expect([await pausedIn('shop'), await pausedIn('blog')]).toEqual([['purge'], []]);
  expect(await project.json('install', from('shop'))).toMatchObject({ changed: false, moved: null });
  expect(readlinkSync(project.path('shop/.runtime'))).toBe(place);
});

test('a copy of the checkout does not follow the link, and a checkout that was renamed does', async () => {
  const { project, from, pausedIn } = await useHome('shop');
  await project.run('install', from('shop'));
  await project.run('pause purge', from('shop'));
  await execa('cp', ['-a', 'shop', 'staging'], { cwd: project.dir });
  await project.run('pause report', from('staging'));
  expect([await pausedIn('shop'), await pausedIn('staging')]).toEqual([['purge'], ['report']]);
  await execa('mv', ['shop', 'store'], { cwd: project.dir });
  expect(await pausedIn('store')).toEqual(['purge']);
});

test('the next release finds the store, before and after the switch', async () => {
  const { api, project, from, pausedIn } = await useHome('app/releases/1', 'app/releases/2', 'b/releases/1');
  symlinkSync('releases/1', project.path('app/current'));
  await project.run('install -m app/current/dispatch.yaml');
  expect((await project.run('pause purge', from('app/releases/2'))).code).toBe(0);
  await execa('sh', ['-c', 'ln -sfn releases/2 current && rm -r releases/1'], { cwd: project.path('app') });
  expect([(await cronTick(project, '10:00:01')).code, api.jobs()]).toEqual([0, ['report']]);
  expect(await pausedIn('b/releases/1')).toEqual([]);
});

test('a line whose store lies in an earlier release keeps that store', async () => {
  const { project, from, pausedIn } = await useHome('app/releases/1', 'app/releases/2');
  project.write(
    'crontab',
    `# BEGIN dispatch dispatch\n* * * * * node dispatch --manifest ${project.path('app/releases/1/dispatch.yaml')} ` +
      `--env x --runtime-dir ${project.path('app/releases/1/.runtime')}\n# END dispatch dispatch\n`,
  );
  await project.run('pause purge', from('app/releases/1'));
  await project.run('install', from('app/releases/2'));
  rmSync(project.path('app/releases/1'), { recursive: true });
  expect(await pausedIn('app/releases/2')).toEqual(['purge']);
});

test('a call in flight keeps its lane and its record through the move', async () => {
  const { api, project, from } = await useHome('shop');
  const stalled = stall(api, 'purge');
  const tick = project.start(['--once', '--json'], from('shop', { at: '10:00:01' }));
  await stalled.reached();
  expect((await project.json('install', from('shop'))).moved).toBeTruthy();
  expect((await project.run('--once --wait 0s', from('shop', { at: '10:00:02' }))).code).toBe(75);
  stalled.release();
  expect(brief(JSON.parse((await tick).stdout))).toEqual(['purge PASS ok', 'report PASS ok']);
  expect(await project.json('history', from('shop'))).toHaveLength(2);
});

test('onto another file system it waits for the call, and the old file takes no more writes', async () => {
  const { api, project, from, pausedIn } = await useHome('shop');
  const env = { HOME: useHomeOnAnotherDisk(project) };
  await project.run('pause report', from('shop', { env }));
  const straggler = new Database(project.path('shop/.runtime/dispatch.db'));
  straggler.prepare('SELECT * FROM dispatch_meta').all();

  const stalled = stall(api, 'purge');
  const tick = project.start(['--once'], from('shop', { env, at: '10:00:01' }));
  await stalled.reached();
  const install = project.start(['install', '--json'], from('shop', { env }));
  await expect.poll(() => existsSync(`${env.HOME}/.local/state/dispatch`)).toBe(true);
  expect(readdirSync(`${env.HOME}/.local/state/dispatch`)).toEqual([]);
  stalled.release();
  await tick;
  expect(JSON.parse((await install).stdout).moved.to).toBe(readlinkSync(project.path('shop/.runtime')));

  await project.run('pause purge', from('shop', { env }));
  expect(() => straggler.exec("UPDATE dispatch_meta SET value = '1'")).toThrow('has been moved');
  straggler.close();
  expect(await pausedIn('shop', { env })).toEqual(['purge', 'report']);
  expect(brief(await project.json('history purge', from('shop', { env })))).toEqual(['purge PASS ok']);
  expect(readdirSync(project.path('shop')).filter((name) => name.startsWith('.runtime'))).toEqual([
    '.runtime',
  ]);
});

test('a runtime directory that holds the manifest stays, with a warning', async () => {
  const { project, from } = await useHome('shop', 'shop/jobs');
  await execa('chmod', ['700', project.path('shop/jobs')]);
  expect(await project.json('install --runtime-dir .', from('shop/jobs'))).toMatchObject({
    moved: null,
    warnings: [expect.stringContaining('lies in the checkout')],
  });
});
