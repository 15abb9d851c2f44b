import { existsSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { setUp, useApi, useProject } from '../support/fixtures.ts';
import { inProcess, inTurn, setUpInProcess } from '../support/in-process.ts';
import { BIN, brief, job, ROOT, shipped } from '../support/project.ts';

test('init makes a project that validates and ticks, and overwrites nothing', async () => {
  const [project, api] = [useProject(), await useApi()];
  const { stdout } = await project.run('init');
  const [manifest, env] = [project.read('dispatch.yaml'), project.read('dispatch.env')];
  expect(statSync(project.path('dispatch.env')).mode & 0o777).toBe(0o600);
  expect(stdout).not.toContain(/TOKEN=(\w+)/.exec(env)[1]);
  expect(existsSync(fileURLToPath(/\$schema=(\S+)/.exec(manifest)[1]))).toBe(true);
  expect([(await project.run('init')).code, project.read('dispatch.env')]).toEqual([2, env]);
  expect((await project.run('validate --strict')).code).toBe(0);
  project.write('dispatch.env', env.replace('http://127.0.0.1:3000', api.url));
  expect(await project.tick('09:00:01')).toEqual(['heartbeat PASS ok', 'morningBriefing PASS ok']);
});

test.each([
  ['development', 14],
  ['production', 14],
  ['office', 11],
  ['plant', 27],
])('manifests/%s.yaml has no warning', async (name, jobs) => {
  const { project } = await setUpInProcess(
    [],
    {},
    shipped(name).includes('environment: production') ? 'CRON_' : 'DEV_CRON_',
  );
  const words = [
    'validate',
    '--strict',
    '-m',
    `${ROOT}manifests/${name}.yaml`,
    '--env',
    'dispatch.env',
    '--runtime-dir',
    'elsewhere',
  ];
  expect(await project.json(words)).toMatchObject({ ok: true, jobs });
});

test('validate passes a warning, and --strict does not', async () => {
  const { project } = await setUpInProcess([job('a', '*,30 * * * *')]);
  expect(await project.run('validate')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/dispatch.yaml:5: .*"0,30"/),
  });
  expect((await project.run('validate --strict')).code).toBe(2);
});

test('list lines up Korean names, and shows state, last result and next run', async () => {
  const { project } = await setUpInProcess([
    job('아침브리핑', '0 9 * * *', { path: '/a' }),
    job('off', '10s', { enabled: false }),
  ]);
  await project.tick('2026-02-13 09:00:01');
  const lines = (await project.run('list', { at: '2026-02-13 10:00' })).stdout.split('\n');
  expect(lines[1]).toMatch(/아침브리핑 +At 09:00 +workday +active +PASS ok +2026-02-19 09:00:00/);
  expect(lines[2]).toMatch(/off +Every 10 seconds +workday +disabled +- +-/);
  expect(new Set(lines.map((line) => stringWidth(line.split(/POLICY|workday/)[0]))).size).toBe(1);
});

test('a tick, list and explain show the state of a run whose outcome does not tell it', async () => {
  const { api, project } = await setUpInProcess({
    defaults: { retries: 0 },
    jobs: [job('late', '0 9 * * *'), job('lost', '0 11 * * *')],
  });
  api.handle = (_, response) => response.destroy();
  await project.tick('08:59:01');
  const output = async (words) => (await project.run(words, { at: '11:00:01' })).stdout;
  expect(await output('--once')).toMatch(
    /SKIP {2}late {2}misfire {2}missed.*\n.*FAIL {2}lost {2}connection-lost {2}unknown whether it ran/,
  );
  expect(await output('list')).toMatch(/SKIP misfire \(missed\).*\n.*FAIL connection-lost \(unknown/);
  expect(await output('explain late')).toMatch(/^State: +missed$/m);
});

test('next gives the slots of each job in time order', async () => {
  const project = inProcess(useProject(shipped('office')));
  const slots = await project.json('next weeklyReport morningBriefing --from 2026-02-13T09:00 --count 2');
  expect(
    slots.map(
      ({ job_name, scheduled_at, should_run, reason }) =>
        `${scheduled_at} ${job_name} ${should_run} ${reason}`,
    ),
  ).toEqual([
    '2026-02-13T16:00:00+09:00 weeklyReport true workday',
    '2026-02-16T09:00:00+09:00 morningBriefing false holiday',
    '2026-02-17T09:00:00+09:00 morningBriefing false holiday',
    '2026-02-20T16:00:00+09:00 weeklyReport true workday',
  ]);
});

test('workday needs no manifest, and answers with its exit code', async () => {
  const project = useProject();
  expect(await project.run('workday 2026-02-16 --json')).toEqual({
    code: 1,
    stdout:
      '{"date":"2026-02-16","country":"KR","timezone":"Asia/Seoul","is_workday":false,"is_blackout":false,"should_run":false,"reason":"holiday"}',
    stderr: '',
  });
  const cases = [
    '2026-02-19',
    '2026-02-21',
    '2026-02-19 --blackout 2026-02-19..2026-02-20',
    '2090-01-03',
    '2026-02-30',
  ];
  const { run } = inProcess(project);
  expect(await inTurn(cases, async (words) => (await run(`workday ${words}`)).code)).toEqual([0, 1, 1, 2, 2]);
});

test('history filters', async () => {
  const { project } = await setUpInProcess([job('a'), job('b', '1m', { destructive: true })]);
  for (const at of ['10:00:01', '10:01:01']) await project.tick(at);
  const found = async (words) => brief(await project.json(`history ${words}`, { at: '10:02' }));
  expect(await found('a')).toEqual(['a PASS ok', 'a PASS ok']);
  expect(await found('--outcome skip --limit 1')).toEqual(['b SKIP destructive-disabled']);
  expect(await found('--since 90s')).toEqual(['b SKIP destructive-disabled', 'a PASS ok']);
});

test('every command has help with an example', async () => {
  const project = inProcess(useProject());
  const help = (await project.run('--help')).stdout;
  const names = [
    ...help
      .split('Commands:')[1]
      .split('\n\n')[0]
      .matchAll(/^ {2}(?!help)([a-z]+)/gm),
  ].map(([, name]) => name);
  expect([names, help]).toEqual([
    expect.arrayContaining(['init', 'diff', 'serve']),
    expect.stringContaining('--dry-run'),
  ]);
  for (const name of [...names, 'blackout add', 'calendar sync', 'fence run', 'store copy']) {
    expect(await project.run(`${name} --help`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Example:\n  dispatch ${name}`),
    });
  }
});

test.each([
  'lsit',
  '--nope',
  '--force',
  '--at 2026-03-10',
  '--wait soon',
  'next --count 0',
  'history nosuch',
  'explain',
  'blackout',
  'list extra',
  '-m absent.yaml',
])('`dispatch %s` exits 2 with one JSON error and no stack, and calls nothing', async (words) => {
  const { api, project } = await setUpInProcess([job('a')]);
  const { code, stdout, stderr } = await project.run(`--json ${words}`, { at: '10:00:01' });
  expect([code, JSON.parse(stdout), api.requests]).toMatchObject([
    2,
    { ok: false, error: { message: expect.any(String) } },
    [],
  ]);
  expect(stderr).not.toMatch(/ {4}at /);
});

test('colour is for a terminal without NO_COLOR, and text from elsewhere is never a terminal code', async () => {
  const { api, project } = await setUp([job('a')]);
  api.handle = (_, response) =>
    response.end(JSON.stringify({ ok: false, error: { error_code: '\u001b[2J\nforged' } }));
  const piped = (await project.run('--job a --force')).stdout;
  expect(piped).toContain('\\u001b[2J\\u000aforged');
  const onTerminal = async (env) => {
    const under = ['sh', '-c', `script -qec "'${process.execPath}' '${BIN}' history" /dev/null`];
    return (await project.run([], { under, env: { TERM: 'xterm', ...env } })).stdout;
  };
  expect(await onTerminal({})).toContain('\u001b[31mFAIL');
  expect(piped + (await onTerminal({ NO_COLOR: '1' }))).not.toContain('\u001b');
});
