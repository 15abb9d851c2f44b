import { expect, test } from 'vitest';
import { useApi, useProject } from '../support/fixtures.ts';
import { inProcess, setUpInProcess } from '../support/in-process.ts';
import { brief, job } from '../support/project.ts';

const always = { schedule_policy: { mode: 'always' } };
const failing = (name) => (request, response) => response.writeHead(request.job === name ? 500 : 200).end();
const pair = (more) => [
  job('extract', '0 2 * * *'),
  job('report', '0 9 * * *', { after: ['extract'], ...more }),
];
const chainOf = (length, schedule) =>
  Array.from({ length }, (_, index) =>
    job(`j${index}`, schedule, index > 0 ? { after: [`j${index - 1}`] } : {}),
  );
const problemsOf = async (project, at) =>
  (await project.json('status', { at })).problems.map(({ code, job_name }) => `${code} ${job_name}`);

test('a chain of ten in one lane runs in one pass, with history off, as --dry-run says', async () => {
  const jobs = chainOf(10, '0 10 * * *');
  const { api, project } = await setUpInProcess({ history: { enabled: false }, jobs });
  const planned = await project.json('--dry-run', { at: '10:00:01' });
  await project.tick('10:00:01');

  expect(api.jobs()).toEqual(jobs.map(({ name }) => name));
  expect(planned.map(({ job_name }) => job_name)).toEqual(api.jobs());
});

test.each([
  ['nothing', ['report RUN null']],
  ['extract', []],
])('--dry-run knows what an earlier tick has passed, when %s fails', async (name, planned) => {
  const { api, project } = await setUpInProcess(pair());
  api.handle = failing(name);
  await project.tick('02:00:01');
  expect(brief(await project.json('--dry-run', { at: '09:00:01' }))).toEqual(planned);
});

test('a chain across lanes runs in one tick', async () => {
  const jobs = [
    job('c', '1m', { lane: 'x', after: ['b'] }),
    job('b', '1m', { lane: 'y', after: ['a'] }),
    job('a', '1m', { lane: 'z' }),
  ];
  const { api, project } = await setUpInProcess(jobs);
  api.handle = (_, response) => setTimeout(() => response.end(), 100);
  expect(await project.json('--dry-run', { at: '10:00:01' })).toHaveLength(3);
  expect(await project.tick('10:00:01')).toEqual(['a PASS ok', 'b PASS ok', 'c PASS ok']);
});

test('a slot waits without holding its lane, says for what, and runs once a manual run has passed', async () => {
  const { api, project } = await setUpInProcess([...pair(), job('other', '0 9 * * *')]);
  api.handle = failing('extract');
  await project.tick('02:00:01');
  expect(await project.tick('09:00:01')).toEqual(['other PASS ok']);

  const at = '09:10:30';
  const cause = 'extract has not passed its slot of 2026-03-10T02:00:00+09:00';
  expect(await project.json('explain report', { at })).toMatchObject({
    answer: 'pending',
    summary: expect.stringContaining(cause),
  });
  expect((await project.json('next report', { at })).slice(0, 2)).toMatchObject([
    { scheduled_at: '2026-03-10T09:00:00+09:00', detail: expect.stringContaining(cause) },
    { should_run: true, detail: 'after extract' },
  ]);
  expect((await project.json('list', { at }))[1]).toMatchObject({
    after: ['extract'],
    waiting_for: ['extract'],
  });
  expect((await project.run('list', { at })).stdout).toMatch(/report .*after extract.*waits for extract/);

  api.handle = failing();
  await project.run('--job extract', { at });
  expect(await project.tick('09:11:01')).toEqual(['report PASS ok']);
});

test('one failure at the head of a chain is one alert, and the slots behind it are missed', async () => {
  const slack = await useApi();
  const { api, project } = await setUpInProcess(
    [...pair(), job('mail', '0 9 * * *', { after: ['report'] })],
    {
      DISPATCH_ALERT_URL: slack.url,
    },
  );
  api.handle = failing('extract');
  for (const at of ['02:00:01', '09:00:01']) await project.tick(at);

  expect(await project.tick('10:00:01')).toEqual(['report SKIP upstream', 'mail SKIP upstream']);
  expect(await problemsOf(project, '10:00:30')).toEqual([
    'job-failed extract',
    'job-missed report',
    'job-missed mail',
  ]);
  const lines = slack.requests
    .flatMap(({ body }) => JSON.parse(body).text.split('\n'))
    .filter((line) => /extract|report|mail/.test(line));
  expect(lines).toEqual([expect.stringContaining('extract is failing')]);
});

test('a slot that its next overtakes while it waits is upstream too', async () => {
  const { api, project } = await setUpInProcess([job('a'), job('b', '1m', { after: ['a'] })]);
  api.handle = failing('a');
  await project.tick('10:00:01');
  api.handle = failing();
  expect(await project.tick('10:01:01')).toEqual(['a PASS ok', 'b SKIP upstream', 'b PASS ok']);
});

test("a later slot's pass does not stand in for the one that failed", async () => {
  const { api, project } = await setUpInProcess([job('a'), job('b', '0 10 * * *', { after: ['a'] })]);
  api.handle = failing('a');
  await project.tick('10:00:01');
  api.handle = failing();
  expect(await project.tick('10:01:01')).toEqual(['a PASS ok']);
});

test('on a day that the calendar closes, the whole chain is skipped at once, and nothing is missed', async () => {
  const { project } = await setUpInProcess([
    ...pair(always),
    job('mail', '0 9 * * *', { after: ['report'], ...always }),
  ]);
  await project.tick('2026-03-14 02:00:01');
  expect((await project.json('next report', { at: '2026-03-14 03:00' }))[0]).toMatchObject({
    reason: 'upstream',
  });
  expect(await project.tick('2026-03-14 09:00:01')).toEqual(['report SKIP upstream', 'mail SKIP upstream']);
  expect(await problemsOf(project, '2026-03-14 09:00:30')).toEqual([]);
});

test('after an outage, a slot is missed if the day of the job that it waits for had begun in another zone', async () => {
  const { project } = await setUpInProcess([
    job('extract', '6h', { schedule_policy: { timezone: 'America/Phoenix' } }),
    job('report', '0 9,18 * * *', { after: ['extract'], ...always }),
  ]);
  await project.tick('2026-03-15 19:00:01');
  await project.tick('2026-03-17 08:00:01');

  // In Seoul, Phoenix's Monday begins at 16:00.
  const records = await project.json('history report', { at: '2026-03-17 08:00:30' });
  expect(records.map(({ scheduled_at, state }) => `${scheduled_at} ${state}`).sort()).toEqual([
    '2026-03-16T09:00:00+09:00 skipped',
    '2026-03-16T18:00:00+09:00 missed',
  ]);
});

test('a merged slot follows its call', async () => {
  const { project } = await setUpInProcess([
    job('extract', '0 2 * * *', { schedule_policy: { roll: 'preceding' } }),
    job('report', '0 9 * * *', { after: ['extract'], ...always }),
  ]);
  await project.tick('2026-03-13 02:00:01');
  for (const day of [13, 14, 15])
    expect(await project.tick(`2026-03-${day} 09:00:01`)).toEqual(['report PASS ok']);
});

test('a pass counts that was made before `after` was added', async () => {
  const { project } = await setUpInProcess(pair({ after: undefined }));
  await project.tick('02:00:01');
  project.setManifest(pair());
  expect(await project.tick('09:00:01')).toEqual(['report PASS ok']);
});

test.each([
  [
    [job('extract'), job('b', '1m', { after: ['extrct'] })],
    /jobs\[1\].after: .*"extrct". Did you mean "extract"/,
  ],
  [[job('a', '1m', { after: ['a'] })], /no circle, found a after a/],
  [
    [job('a', '1m', { after: ['b'] }), job('b', '1m', { lane: 'x', after: 'a' })],
    /no circle, found a after b after a/,
  ],
  [[job('a', '1m', { after: ['b'] }), job('b')], /b comes later in lane main.*put it before a/],
])('validate refuses %j', async (jobs, message) => {
  expect(await inProcess(useProject(jobs)).run('validate')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(message),
  });
});

test('the last job of the longest chain has a next slot, and a longer chain is refused', async () => {
  const longest = useProject(chainOf(500, '1h'));
  expect((await longest.json('next j499', { at: '10:30' }))[0]).toMatchObject({ job_name: 'j499' });
  expect(await inProcess(useProject(chainOf(501, '1h'))).run('validate')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('a chain of at most 500 jobs, found a longer one at j500'),
  });
});
