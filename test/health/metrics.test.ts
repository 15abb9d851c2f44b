import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { job, ROOT, seoul } from '../support/project.ts';
import { failing, passing, useWatched } from '../support/watched.ts';

const promtool = (words, options) =>
  execa('promtool', words, {
    env: { PATH: `${process.env.PATH}:${ROOT}.cache/promtool/usr/bin` },
    reject: false,
    all: true,
    ...options,
  });

/** The samples of the job `a`, by name and any other labels. */
function samplesOf(text) {
  const found = text.matchAll(/^dispatch_(\w+)\{manifest="dispatch",job_name="a",?(.*)\} (.*)$/gm);
  return Object.fromEntries(
    [...found].map(([, name, labels, value]) => [`${name} ${labels}`.trim(), Number(value)]),
  );
}

test('runs are counted, and pruning lowers no counter', async () => {
  const { api, project, tick, setClock, metrics } = await useWatched({
    history: { retention_days: 1 },
    jobs: [job('a', '0 10 10,11 * *')],
  });
  api.handle = (request, response) => {
    setClock('10:00:03');
    passing(request, response);
  };
  await tick('10:00:01');
  api.handle = failing;
  for (const at of ['11 10:00:01', '12 10:02:01', '12 10:03:01']) await tick(`2026-03-${at}`);
  // The failure is an open problem, and stays.
  expect(await project.json('history')).toMatchObject([{ outcome: 'FAIL' }]);
  const text = await metrics();
  expect(samplesOf(text)).toMatchObject({
    'runs_total outcome="PASS",reason="ok"': 1,
    'runs_total outcome="FAIL",reason="http-status"': 1,
    'run_duration_seconds_bucket le="1"': 1,
    'run_duration_seconds_bucket le="5"': 2,
    run_duration_seconds_sum: 2,
    run_duration_seconds_count: 2,
    job_last_success_timestamp_seconds: seoul('10:00:03') / 1000,
  });
  expect(await promtool(['check', 'metrics'], { input: text })).toMatchObject({ exitCode: 0, all: '' });
});

test('the next run knows of holidays, and a missed slot shows', async () => {
  const { tick, metrics } = await useWatched([job('a', '0 10 * * *')]);
  for (const at of ['09:00:01', '12:00:01']) await tick(`2026-02-13 ${at}`);
  expect(samplesOf(await metrics())).toMatchObject({
    job_missed: 1,
    // After a weekend and the three days of Seollal.
    job_next_run_timestamp_seconds: seoul('2026-02-19 10:00:00') / 1000,
  });
});

test('the Prometheus rules pass their tests, and use only metrics that exist', async () => {
  const { all, exitCode } = await promtool(['test', 'rules', 'rules.test.yml'], {
    cwd: `${ROOT}ops/prometheus`,
  });
  expect({ exitCode, all }).toMatchObject({ exitCode: 0 });
  const { metrics } = await useWatched([]);
  const known = (await metrics()).match(/(?<=# TYPE )\w+/g);
  const used = readFileSync(`${ROOT}ops/prometheus/rules.yml`, 'utf8').match(/dispatch_\w+/g);
  expect(known).toEqual(expect.arrayContaining(used));
});
