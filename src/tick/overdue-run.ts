/** An `async` run can go on past its deadline. A guard then refuses the job's next call, and without one this does. */
import { askLocation } from '../call/location.ts';
import { type Attempts, notAttempted } from '../call/retry.ts';
import type { Job } from '../manifest/manifest.ts';
import { readActiveRunsOf } from '../store/tables/runs.ts';
import { type Round, transportOf } from './lane.ts';

export async function refusalIfStillRunning(round: Round, job: Job): Promise<Attempts | undefined> {
  const { settings, lock, journal } = round;
  for (const run of await readActiveRunsOf(lock.sql, [job.id])) {
    const location = run.receipt?.location;
    if (!location) continue;
    // The last call's record must not wait for the answer.
    await journal.commit();
    const progress = await askLocation(settings, { job, run, location }, await transportOf(round));
    if (progress !== 'running') continue;
    const error = `its run ${run.runId} is past its deadline, and still going; only \`--job --force\` starts another`;
    return notAttempted({ outcome: 'SKIP', reason: 'already-running', error });
  }
  return undefined;
}
