import { startApi } from '../support/api.ts';
import { interleaved, must, reportRatio } from './measure.ts';
import { manyJobs, setBack, tickCase, tickedProject } from './ticks.ts';

const MINUTE = 60_000;

export async function catchingUp() {
  const api = await startApi();
  const free = await tickedProject(api, manyJobs(1000));
  const chained = await tickedProject(
    api,
    manyJobs(1000, (index) => (index % 10 === 0 ? '' : `    after: [job${index - 1}]\n`)),
  );
  const late = await tickedProject(api, manyJobs(1));

  const backfill = {
    // A tick that finds 1,001 slots due runs the last, and records the rest as missed.
    async before() {
      const cursor = Math.floor(Date.now() / MINUTE - 1001) * MINUTE;
      setBack(late, cursor);
      await late.run('--quiet --once');
      api.requests.length = 0;
    },
    run: () => late.run('backfill job0 --from 1d'),
    after: ({ code }) =>
      must(code === 0 && api.requests.length >= 1000, `exit ${code}, ${api.requests.length} calls`),
  };
  const times = await interleaved(5, { backfill, tick: tickCase(api, free, 1000) });
  reportRatio('backfill of 1,000 slots / tick of 1,000 due jobs', times.backfill, times.tick, 1.5);

  const plan = (project) => ({
    before: tickCase(api, project, 1000).before,
    run: () => project.json('--dry-run'),
    after: (records) =>
      must(records.filter(({ outcome }) => outcome === 'RUN').length === 1000, 'not every job would run'),
  });
  const plans = await interleaved(31, { chained: plan(chained), free: plan(free) });
  reportRatio('plan of 1,000 due jobs in chains of ten / of 1,000 free ones', plans.chained, plans.free, 1.2);
}
