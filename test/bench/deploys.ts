/** What knowing of deploys costs a tick, and `diff` on a large manifest. */
import { build } from 'esbuild';
import { execa } from 'execa';
import { startApi } from '../support/api.ts';
import { job, ROOT } from '../support/project.ts';
import { BARE_ENV, interleaved, must, percentile, report, reportRatio } from './measure.ts';
import { fourteen, tickCase, tickedProject } from './ticks.ts';

const SCHEDULES = [
  (n) => `${n % 60} ${n % 24} * * *`,
  (n) => `${n % 60} * * * *`,
  () => '*/5 * * * *',
  (n) => `0 9 ${1 + (n % 28)} * *`,
];

export async function deploys() {
  const api = await startApi();
  await unchangedTick(api);

  const jobs = Array.from({ length: 1000 }, (_, index) => job(`job${index}`, SCHEDULES[index % 4](index)));
  const project = await tickedProject(api, jobs);
  // A day off, which costs most jobs their runs, and an edit of every fiftieth job's schedule.
  const date = [7, 8, 9]
    .map((days) => new Date(Date.now() + days * 86_400_000))
    .find((day) => day.getUTCDay() % 6 > 0);
  project.setManifest({
    calendar: { holidays: [{ date: date.toISOString().slice(0, 10) }] },
    jobs: jobs.map((each, index) =>
      index % 50 === 1 ? { ...each, schedule: `${index % 60} */2 * * *` } : each,
    ),
  });
  const times = await interleaved(7, {
    validate: {
      run: () => project.run('validate'),
      after: ({ code }) => must(code === 0, 'validate failed'),
    },
    diff: {
      run: () => project.run('diff'),
      after: ({ code, stdout }) =>
        must(code === 1 && stdout.includes('changed job951'), 'diff missed an edit'),
    },
  });
  reportRatio('diff of 1,000 jobs / validate', times.diff, times.validate, 5);
}

/** A few percent would be lost in the noise of whole ticks, so the steps are timed apart, in a cold process too. */
async function unchangedTick(api) {
  const project = await tickedProject(api, fourteen('0 0 29 2 *'));
  await build({
    entryPoints: [`${ROOT}test/bench/deploy-steps.ts`],
    bundle: true,
    platform: 'node',
    supported: { 'dynamic-import': false },
    external: ['bindings'],
    logOverride: { 'empty-import-meta': 'silent' },
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
    outfile: project.path('steps.cjs'),
  });
  const spent = { with: [], without: [] };
  const steps = (which) => ({
    run: () => execa(process.execPath, ['steps.cjs', which], { ...BARE_ENV, cwd: project.dir }),
    after: ({ stdout }) => spent[which].push(Number(stdout)),
  });
  const { idle } = await interleaved(31, {
    idle: tickCase(api, project, 0),
    with: steps('with'),
    without: steps('without'),
  });
  const extra = percentile(spent.with, 0.5) - percentile(spent.without, 0.5);
  report(
    'idle tick / the same without hosts, renames and marks',
    idle / (idle - extra),
    1.03,
    `${extra.toFixed(1)} ms of ${idle.toFixed(0)} ms`,
  );
}
