/** The demos stop by themselves when a command does not end as their caption says. */
import { readdirSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createProject, ROOT } from '../support/project.ts';

// The demos share one temporary folder, so that tsx compiles them once.
const temporary = createProject();
afterAll(temporary.remove);
const leftovers = () => readdirSync(temporary.dir).filter((name) => !name.startsWith('tsx-'));

function startDemo(...flags) {
  const child = execa(process.execPath, ['--import', 'tsx', 'ops/demo/main.ts', ...flags], {
    cwd: ROOT,
    env: { TMPDIR: temporary.dir },
  });
  onTestFinished(() => void child.kill());
  return child;
}

test('the demo ticks, runs by hand, skips a holiday, settles a time-out and cleans up', async () => {
  const child = startDemo();
  const { stdout } = await child;
  expect(stdout).toMatch(/PASS +remindMatchCard.*PASS +checkSignup.*SKIP +morningBriefing +holiday/s);
  expect(stdout).toMatch(/remindMatchCard .*members=120.*covers 20.* to 20/);
  expect(stdout).toMatch(/FAIL +closeBooks +timeout.*PASS +closeBooks +ok .*settled by receipt/s);
  expect(leftovers()).toEqual([]);
});

test('with --fence it passes, meets maintenance twice and passes again', async () => {
  const child = startDemo('--fence');
  const reasons = [...(await child).stdout.matchAll(/(?:PASS|SKIP) +checkMatch +(\w+)/g)].map(
    ([, reason]) => reason,
  );
  expect([reasons, leftovers()]).toEqual([['ok', 'maintenance', 'maintenance', 'ok'], []]);
});

test('with --console it serves real runs until it is stopped', async () => {
  const child = startDemo('--console');
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output).toContain('Serving on');
  const token = /DISPATCH_API_TOKEN=(\w+)/.exec(readFileSync(/\S+demo\.env/.exec(output)[0], 'utf8'))[1];
  const response = await fetch(`${/Serving on (\S+)\./.exec(output)[1]}/api/runs?outcome=PASS`, {
    headers: { authorization: `Bearer ${token}` },
  });
  expect((await response.json()).runs.map(({ job_name }) => job_name)).toContain('checkSignup');
  child.kill('SIGINT');
  await child;
  expect(leftovers()).toEqual([]);
});
