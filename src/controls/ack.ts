import type { Job } from '../manifest/manifest.ts';
import { openFailures } from '../record/problem.ts';
import type { Run } from '../record/run.ts';
import { changeRun } from '../store/ledger.ts';
import type { Change } from '../store/tables/audit.ts';
import { readOpenProblems, readProblems } from '../store/tables/problems.ts';

/** Clears the job's `job-failed` and `job-missed`. It changes nothing when neither is open. */
export function acknowledge({ id, name }: Job, note: string | null): Change {
  return async (tx, { user, now }) => {
    const problems = (await readProblems(tx, now, id)).get(id);
    const failed = openFailures(problems)?.last;
    const missed = problems?.missed?.last;
    if (!failed && !missed) return [];

    const acknowledged = (run: Run): Run | undefined =>
      run.problem && {
        ...run,
        problem: { ...run.problem, status: 'acknowledged' },
        ack: { by: user, at: now, note, reason: run.result?.reason },
      };
    // It changes no result, so nothing goes into the history or to the alerts.
    const options = { now, history: false, alerts: false };
    for (const run of await readOpenProblems(tx, id)) await changeRun(run, acknowledged, options)(tx);
    const before = { failed_run_id: failed?.runId ?? null, missed_run_id: missed?.runId ?? null };
    return [{ action: 'ack', job_name: name, before, after: { job_name: name, by: user, note } }];
  };
}
