import { startApi } from '../support/api.ts';
import { API_TOKEN, serve } from '../support/project.ts';
import { interleaved, must, peakMiB, report, reportRatio } from './measure.ts';
import { fourteen, inStore, tickCase, tickedProject } from './ticks.ts';

const RECORDS = 2_000_000;

/** Copies the 14 real records of the first tick back over 29 days. */
function fill(project, records) {
  const copies = Math.ceil(records / 14);
  const back = `((${copies} + 1 - n) * ${Math.floor((29 * 86_400) / copies)} * 1000)`;
  inStore(
    project,
    `PRAGMA cache_size = -500000;
     CREATE TEMP TABLE seed AS SELECT * FROM dispatch_job_runs;
     DELETE FROM dispatch_job_runs;
     WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ${copies})
     INSERT INTO dispatch_job_runs (run_id, job_id, slot, due, filed_at, slots, state, is_wanted, is_missed, has_failed, outcome, data)
     SELECT printf('%08x-%s', n, substr(run_id, 10)), job_id, slot - ${back}, due - ${back}, filed_at - ${back},
       slots, state, is_wanted, is_missed, has_failed, outcome,
       json_set(data, '$.slot.at', slot - ${back}, '$.slot.due', due - ${back})
     FROM counter CROSS JOIN seed`,
  );
}

export async function history() {
  const api = await startApi();
  const create = () => tickedProject(api, fourteen('* * * * *'), { DISPATCH_API_TOKEN: API_TOKEN });
  const [small, large] = [await create(), await create()];
  fill(large, RECORDS);
  // One whole page of `/api/runs`.
  fill(small, 50);
  const compare = async (what, limit, rounds, caseOf) => {
    const times = await interleaved(rounds, { large: await caseOf(large), small: await caseOf(small) });
    reportRatio(`${what}: 2 million records / next to none`, times.large, times.small, limit);
  };

  await compare('tick', 1.15, 31, (project) => tickCase(api, project, 14));
  for (const words of [
    'history',
    'history --outcome FAIL --since 7d',
    'list',
    'status',
    'explain checkMatch',
  ]) {
    await compare(
      words.split(' --outcome')[0] + (words.includes('--') ? ', filtered' : ''),
      1.5,
      11,
      (project) => ({
        run: () => project.run(words),
        after: ({ code, stderr }) => must(code === 0, `${words}: ${stderr}`),
      }),
    );
  }
  for (const [words, limit, countOf] of [
    ['history --limit 100000', 200, (text) => text.split('\n').length - 1],
    ['history --limit 100000 --json', 150, (text) => JSON.parse(text).length],
  ]) {
    const peak = await peakMiB(1, (under) => ({
      run: () => large.run(words, { under }),
      after: ({ stdout }) => must(countOf(stdout) === 100_000, `${words}: records are missing`),
    }));
    report(`${words}: peak MiB`, peak, limit);
  }
  await compare('100 pages of /api/runs', 1.5, 11, async (project) => {
    const { get } = await serve(project);
    return {
      async run() {
        for (let page = 0; page < 100; page++)
          must((await get('/api/runs')).runs.length === 50, 'a short page');
      },
    };
  });
}
