import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useProject } from '../support/fixtures.ts';
import { inProcess, inTurn, setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const at = '10:30:00';
const seoulTime = (text) => `2026-${text.replace(' ', 'T')}:00+09:00`;

/** As in a pull request's CI: two files, and neither an env file nor a store. */
function checkout(old, next) {
  const project = inProcess(useProject());
  const whole = (value) => ({
    env_file: '/etc/nowhere/dispatch.env',
    ...(Array.isArray(value) ? { jobs: value } : value),
  });
  project.write('old.yaml', JSON.stringify(whole(old)));
  project.setManifest(whole(next));
  return project;
}

test('diff and validate --strict serve where there is no env file and no store', async () => {
  const project = checkout(
    [job('kept', '0 9 * * 1'), job('gone', '0 9 12 * *', { destructive: true }), job('slow', '0 9 1 * *')],
    [job('kept', '0 9 * * 1'), job('new', '0 9 11,14 * *'), job('slow', '0 9 1 * *', { timeout: '1h' })],
  );
  expect((await project.json('diff old.yaml --days 7', { at })).jobs).toMatchObject([
    // The 14th is a Saturday.
    { job_name: 'new', change: 'added', keys: [], gained: [seoulTime('03-11 09:00')], lost: [] },
    { job_name: 'slow', change: 'changed', keys: ['timeout'], gained: [], lost: [] },
    { job_name: 'gone', change: 'removed', keys: [], gained: [], lost: [seoulTime('03-12 09:00')] },
  ]);
  const results = await inTurn(
    ['diff old.yaml', 'diff dispatch.yaml', 'validate --strict', 'diff', 'diff absent.yaml'],
    (words) => project.run(words, { at }),
  );
  expect(results.map(({ code }) => code)).toEqual([1, 0, 0, 2, 2]);
  expect(existsSync(project.path('.runtime'))).toBe(false);
});

test('moving keys into defaults, or writing them in another order, is no difference', async () => {
  const policy = { schedule_policy: { mode: 'always', days: ['mon'] } };
  const project = checkout([job('a', '1h', policy)], {
    defaults: { schedule_policy: { days: ['mon'] } },
    jobs: [{ schedule_policy: { mode: 'always' }, ...job('a', '1h') }],
  });
  expect(await project.run('diff old.yaml')).toMatchObject({
    code: 0,
    stdout: 'The manifests do not differ.',
  });
});

test('an edit of the calendar shows in the jobs that it costs a run, or whose run it moves', async () => {
  const jobs = [
    job('daily', '0 9 * * *'),
    job('always', '0 9 * * *', { schedule_policy: { mode: 'always' } }),
    job('payroll', '0 9 25 * *', { schedule_policy: { roll: 'preceding' } }),
  ];
  const project = checkout(jobs, { calendar: { holidays: [{ date: '2026-03-25' }] }, jobs });
  const lost = [seoulTime('03-25 09:00')];
  expect(await project.json('diff old.yaml', { at })).toMatchObject({
    keys: ['calendar'],
    jobs: [
      { job_name: 'daily', change: 'changed', keys: ['calendar'], gained: [], lost },
      { job_name: 'payroll', gained: [seoulTime('03-24 09:00')], lost },
    ],
  });
});

test.each([
  ['0 10 * * *', '0 11 * * *', undefined, 1],
  ['0 11 * * *', '0 10 * * *', undefined, 1],
  ['0 11 * * *', '0 11 * * mon', 'report would not run at all today.', 0],
  ['0 11 * * *', '30 10 * * *', undefined, 1],
])(
  'from %s to %s at 10:30, diff foretells the day and the audit trail has the edit',
  async (from, to, warning, calls) => {
    const { api, project } = await setUpInProcess([job('report', from)]);
    await project.tick('10:00:01');
    project.setManifest([job('report', to)]);
    expect((await project.json('diff', { at })).warnings).toEqual(warning ? [warning] : []);
    for (const time of [at, '11:00:01']) await project.tick(time);
    expect([api.requests.length, await project.json('audit')]).toMatchObject([
      calls,
      [
        {
          action: 'manifest',
          job_name: 'report',
          before: { 'report.schedule': from },
          after: { 'report.schedule': to },
        },
      ],
    ]);
  },
);

test('once a tick has read an edit, it is no difference, and audit prints it', async () => {
  const { project } = await setUpInProcess([job('report', '0 10 * * *')]);
  await project.tick('10:00:01');
  project.setManifest([job('report', '0 11 * * *')]);
  await project.tick(at);
  expect((await project.run('diff', { at })).code).toBe(0);
  expect((await project.run('audit')).stdout).toContain('report.schedule: 0 10 * * * -> 0 11 * * *');
});

test('what a request holds is compared, but neither stored nor shown', async () => {
  const withKey = (key) => [
    job('a', '0 0 1 1 *', { path: `/a/${key}`, method: 'POST', headers: { 'x-key': key }, body: { key } }),
  ];
  const { project } = await setUpInProcess(withKey('hunter2-first'));
  await project.tick('10:00:01');
  project.setManifest(withKey('hunter2-second'));
  const { stdout } = await project.run('diff');
  await project.tick('10:01:01');
  const files = readdirSync(project.path('.runtime')).map((name) =>
    readFileSync(project.path(`.runtime/${name}`)),
  );
  expect(stdout).toMatch(/path: #\w+ -> #\w+\n {2}headers: .*\n {2}body: /);
  expect(stdout + files.join()).not.toContain('hunter2');
});

test('a schedule with too many slots is compared as far as it can be, and diff says so', async () => {
  const project = checkout([job('a', '2s')], [job('a', '1s')]);
  expect((await project.run('diff old.yaml', { at })).stdout).toMatch(
    /gains 30000 runs.*compared only up to/s,
  );
});
