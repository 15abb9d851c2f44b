import { once } from 'node:events';
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { API_TOKEN, brief, job } from '../support/project.ts';

test.each([
  ['a tick', []],
  ['dispatch run', ['run']],
])('on SIGHUP, %s lets its call end and starts no other', async (_, words) => {
  const { api, project } = await setUp([job('a'), job('b')]);
  const slow = stall(api, 'a');
  const child = project.start(words, { from: '10:00:01' });
  await slow.reached();
  child.kill('SIGHUP');
  await sleep(300);
  slow.release();
  expect((await child).exitCode).toBe(0);
  expect(brief(project.log())).toEqual(['a PASS ok']);
  expect(api.jobs()).toEqual(['a']);
});

/** Gives the words that run a command with all its output going to a pipe that is full, and that nobody reads. */
async function intoFullPipe(project) {
  const path = project.path('pipe');
  await execa('mkfifo', [path]);
  const pipe = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(pipe));
  expect(() => {
    for (;;) writeSync(pipe, Buffer.alloc(4096));
  }).toThrow('EAGAIN');
  return ['sh', '-c', 'exec "$@" >pipe 2>&1', 'sh'];
}

test.each([
  ['a tick', []],
  ['dispatch run', ['run']],
  ['dispatch run --serve', ['run', '--serve', '--port', '0']],
])('%s ends on SIGTERM while nobody reads its output', async (_, words) => {
  const { project } = await setUp([job('a')], { DISPATCH_API_TOKEN: API_TOKEN });
  const child = project.start(words, { from: '10:00:01', under: await intoFullPipe(project) });
  await expect.poll(() => brief(project.log())).toEqual(['a PASS ok']);
  process.kill(child.pid, 'SIGTERM');
  const ended = once(child, 'exit', { signal: AbortSignal.timeout(15_000) });
  expect(await ended).toEqual([0, null]);
});

test('a tick that is not stopped waits for a slow reader', async () => {
  const { project } = await setUp([job('a')]);
  const child = project.start([], { from: '10:00:01', under: await intoFullPipe(project) });
  await expect.poll(() => brief(project.log())).toEqual(['a PASS ok']);
  await sleep(1500);
  const { stdout } = await execa('cat', [project.path('pipe')], { timeout: 1000, reject: false });
  expect(stdout.replaceAll('\0', '')).toContain('PASS');
  expect((await child).exitCode).toBe(0);
});
