import { mkdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { setUp, stall, useSandbox } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

/** A tick that is in the middle of its first call. */
async function midCall(manifest, words = []) {
  const { api, project } = await setUpInProcess(manifest);
  const call = stall(api, 'a');
  const tick = project.start(words, { at: '10:00:01' });
  await call.reached();
  return { api, project, call, tick };
}

test('after SIGKILL during a request, the next tick runs at once and does not send that slot again', async () => {
  const { api, project, call, tick } = await midCall([job('a'), job('b', '0 10 * * *')]);
  tick.kill('SIGKILL');
  await tick;
  call.release();
  expect(brief(await project.json('--wait 0s', { at: '10:01:01' }))).toEqual([
    'a FAIL interrupted',
    'a PASS ok',
    'b PASS ok',
  ]);
  expect(
    api.requests.map(({ job, headers }) => `${job} ${headers['x-dispatch-scheduled-at'].slice(11, 16)}`),
  ).toEqual(['a 10:00', 'a 10:01', 'b 10:00']);
});

test('a tick that is stopped for 15 s keeps its lock, and ends normally', async () => {
  const { api, project, call, tick } = await midCall([job('a')]);
  tick.kill('SIGSTOP');
  expect((await project.run('--wait 15s', { at: '10:01:01' })).code).toBe(75);
  tick.kill('SIGCONT');
  call.release();
  expect([(await tick).exitCode, api.jobs()]).toEqual([0, ['a']]);
});

test('when the holder hangs for 30 minutes, ticks say who and since when, and status is unhealthy', async () => {
  const { project, tick } = await midCall([job('a')]);
  expect(await project.json('status', { at: '10:01:01' })).toMatchObject({ healthy: true });
  const who = expect.stringMatching(new RegExp(`pid ${tick.pid} .* since 2026-03-10T10:00:01`));
  expect(await project.run('--quiet --wait 100ms', { at: '10:30:01' })).toMatchObject({
    code: 75,
    stderr: who,
  });
  expect(project.log()).toMatchObject([{ event: 'lock-busy', lane: 'main', message: who }]);
  expect(await project.json('status', { at: '10:30:02' })).toMatchObject({
    healthy: false,
    problems: [{ code: 'lock-overdue', message: who }],
  });
});

test('the lock is the one that flock(1) takes', async () => {
  const { project } = await midCall([job('a')]);
  expect(
    (await execa('flock', ['-n', project.path('.runtime/main.lock'), 'true'], { reject: false })).exitCode,
  ).toBe(1);
});

test.each(['flock', 'lockfile'])(
  'under %s, ticks that start together on a new directory make one call',
  async (lock) => {
    const { api, project } = await setUp({ lock, jobs: [job('a')] });
    const results = await Promise.all(
      Array.from({ length: 8 }, () => project.run('--quiet', { at: '10:00:01' })),
    );
    expect([results, api.jobs()]).toEqual([Array(8).fill({ code: 0, stdout: '', stderr: '' }), ['a']]);
  },
);

test('a lockfile keeps others out, and a holder whose lock is compromised stops its round', async () => {
  const { api, project, tick } = await midCall({ lock: 'lockfile', jobs: [job('a'), job('b')] });
  expect((await project.run('--wait 200ms', { at: '10:00:02' })).code).toBe(75);
  utimesSync(project.path('.runtime/main.lock.held'), 1, 1);
  expect(await tick).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('was lost') });
  expect(api.jobs()).toEqual(['a']);
});

describe.each(['SIGTERM', 'SIGINT'])('%s', (signal) => {
  test('lets the call in flight finish, and leaves the rest to the next tick', async () => {
    const { project, call, tick } = await midCall([job('a'), job('b')], ['--json']);
    tick.kill(signal);
    await sleep(500);
    call.release();
    expect([brief(JSON.parse((await tick).stdout)), await project.tick('10:00:30')]).toEqual([
      ['a PASS ok'],
      ['b PASS ok'],
    ]);
  });

  test('records a call that outlasts its grace as interrupted', async () => {
    const { project, tick } = await midCall([job('a')]);
    process.kill(tick.pid, signal);
    expect([(await tick).exitCode, brief(project.log())]).toEqual([1, ['a FAIL interrupted']]);
  });
});

test('two ticks that meet a 10 MiB log rotate it once, and lose no line', async () => {
  const { project } = await setUp([job('a'), job('b', '1m', { lane: 'other' })]);
  mkdirSync(project.path('.runtime'), { mode: 0o700 });
  const old = `${JSON.stringify({ event: 'x'.repeat(10 << 20) })}\n`;
  project.write('.runtime/dispatch.log', old);
  await Promise.all([project.run('--job a --force'), project.run('--job b --force')]);
  expect(project.read('.runtime/dispatch.log.1').startsWith(old)).toBe(true);
  expect(brief([...project.log('.runtime/dispatch.log.1').slice(1), ...project.log()]).sort()).toEqual([
    'a PASS ok',
    'b PASS ok',
  ]);
  expect(statSync(project.path('.runtime/dispatch.log')).mode & 0o777).toBe(0o600);
});

test('on a full disk nothing is called, the error says why, and the next tick recovers', async () => {
  const { api, project } = await setUp([job('a')]);
  const { sh, under } = await useSandbox(project);
  await sh('mkdir .runtime && mount -t tmpfs -o size=2m,mode=700 tmpfs .runtime');
  await project.tick('10:00:01', { under });
  await sh('cat /dev/zero >.runtime/filler || true');
  expect(await project.run([], { at: '10:01:01', under })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('disk may be full'),
  });
  expect(api.jobs()).toEqual(['a']);
  await sh('rm .runtime/filler');
  expect(await project.tick('10:02:01', { under })).toEqual(['a SKIP misfire', 'a PASS ok']);
});

describe('the runtime directory', () => {
  test.each(['not a database, but long enough to have a header', ''])(
    'keeps a damaged store, and runs nothing',
    async (content) => {
      const { api, project } = await setUpInProcess([job('a')]);
      await project.tick('10:00:01');
      project.write('.runtime/dispatch.db', content);
      expect(await project.run([], { at: '10:01:01' })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('it is damaged'),
      });
      expect([api.jobs(), project.read('.runtime/dispatch.db')]).toEqual([['a'], content]);
      expect(await project.json('status')).toMatchObject({
        healthy: false,
        problems: [{ code: 'store-unavailable' }],
      });
    },
  );

  test('is refused with a symlink in it', async () => {
    const { project } = await setUp([job('a')]);
    mkdirSync(project.path('.runtime'), { mode: 0o700 });
    project.write('precious', 'kept');
    symlinkSync(project.path('precious'), project.path('.runtime/dispatch.log'));
    expect([await project.run(), project.read('precious')]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('symlink') },
      'kept',
    ]);
  });

  test("is refused when it is another manifest's", async () => {
    const { project } = await setUpInProcess({ name: 'one', jobs: [] });
    await project.run();
    project.setManifest({ name: 'two', jobs: [] });
    expect(await project.run()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('belongs to the manifest "one"'),
    });
  });

  test("is refused when it is another user's, with the sudo command", async () => {
    const { project } = await setUp([job('a')]);
    // Only root can give a directory away. Anyone else borrows one of root's, which they cannot harm.
    const [owner, directory] = process.getuid() === 0 ? ['nobody', project.path('theirs')] : ['root', '/usr'];
    if (owner === 'nobody') await execa('install', ['--directory', '--owner', owner, directory]);
    expect(await project.run(['--job', 'a', '--runtime-dir', directory])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`sudo -u ${owner} .*dispatch --job a`),
    });
  });
});
