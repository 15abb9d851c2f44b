/** What a round finishes before it plans: calls whose process has died, and runs whose end is to be asked for. */

import { interrupted } from '../call/run-state.ts';
import type { AwaitingRun } from '../call/settlement.ts';
import { isTimeToAsk } from '../call/when-to-ask.ts';
import type { Job } from '../manifest/manifest.ts';
import { hasResult, isInFlight, type Run } from '../record/run.ts';
import { readHostFile } from '../store/host-files.ts';
import { readActiveRuns, readRunning } from '../store/tables/runs.ts';
import type { Round } from './lane.ts';
import { writeEnd } from './record-call.ts';

/** A tick asks about a run less and less often. A person's command asks about all. */
type Which = 'all' | 'those-due';

/** `jobs` are those that this round may ask about. Gives the runs that are known to be running still. */
export async function recover(round: Round, jobs: Job[], which: Which = 'all'): Promise<Run[]> {
  const { lane, lock, journal, settings } = round;
  // We hold the lock, so whoever claimed these is gone. They may have been sent, and no tick sends them again.
  for (const run of (await readRunning(lock.sql)).filter(isInFlight)) {
    const { claim } = run;
    if (run.lane !== lane) continue;
    const unsaved = readHostFile(settings.site, 'unsaved.json')?.find(({ claimId }) => claimId === claim.id);
    await journal.commit(writeEnd(round, claim.id, unsaved?.ended ?? interrupted(run, claim)));
  }
  return askAboutRuns(round, jobs, which);
}

/** This needs no lane's lock, since a run is written only if it is still as it was read. */
export async function askAboutRuns(round: Round, jobs: Job[], which: Which = 'all'): Promise<Run[]> {
  const now = round.dispatcher.clock.now();
  const jobsById = new Map(jobs.map((job) => [job.id, job]));
  const isAsked = (run: AwaitingRun) => {
    const job = jobsById.get(run.jobId);
    // An `async` run has a deadline, also if its job has left the manifest.
    return job ? which === 'all' || isTimeToAsk(job, run, now) : run.claim !== undefined;
  };
  const awaiting = (await readActiveRuns(round.lock.sql)).filter(isAwaiting).filter(isAsked);
  return awaiting.length > 0 ? (await import('./settle.ts')).settleRuns(round, jobs, awaiting) : [];
}

export function isAwaiting(run: Run): run is AwaitingRun {
  return run.receipt !== undefined && hasResult(run) && !isInFlight(run);
}
