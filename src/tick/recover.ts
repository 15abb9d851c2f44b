/** What a round finishes before it plans: calls whose process has died, and calls that await a receipt. */
import { interrupted } from '../call/life.ts';
import type { Job } from '../manifest/manifest.ts';
import { readHostFile } from '../store/host-files.ts';
import { readActiveRuns, readRunning } from '../store/tables/runs.ts';
import { writeEnd } from './call-job.ts';
import type { Round } from './lane.ts';

/** `jobs` are those whose receipts this round may ask for. */
export async function recover(round: Round, jobs: Job[]): Promise<void> {
  const { lane, lock, journal, settings } = round;
  // We hold the lock, so whoever claimed these is gone. They may have been sent, and no tick sends them again.
  for (const run of await readRunning(lock.sql)) {
    const { claim } = run;
    if (!claim || run.lane !== lane) continue;
    const unsaved = readHostFile(settings.site, 'unsaved.json')?.find(({ claimId }) => claimId === claim.id);
    await journal.commit(writeEnd(round, claim.id, unsaved?.ended ?? interrupted(run, claim)));
  }
  const awaiting = (await readActiveRuns(lock.sql)).filter(({ receipt, claim }) => receipt && !claim);
  if (awaiting.length > 0) await (await import('./settle.ts')).settleRuns(round, jobs, awaiting);
}
