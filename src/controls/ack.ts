import { troubleOf, unacknowledged } from '../health/trouble.ts';
import type { Job } from '../manifest/manifest.ts';
import { readAcks, writeAck } from '../store/tables/acks.ts';
import type { Change } from '../store/tables/audit.ts';
import { readLatestMissed } from '../store/tables/missed.ts';
import { readResult } from '../store/tables/results.ts';

/** Clears the job's `job-failed` and `job-missed`. It changes nothing when neither stands. */
export function acknowledge({ id, name }: Job, note: string | null): Change {
  return async (tx, { user, now }) => {
    const trouble = troubleOf(await readResult(tx, id), (await readLatestMissed(tx, now)).get(id), now);
    const standing = unacknowledged(trouble, (await readAcks(tx)).get(id));
    if (!standing.failing && !standing.lost) return [];

    const failure = trouble.failing?.last;
    await writeAck(tx, id, {
      failure: failure ? { runId: failure.runId, reason: failure.reason } : null,
      missedRunId: trouble.lost?.runId ?? null,
      ...{ by: user, at: now, note },
    });
    const before = {
      failed_run_id: standing.failing?.last.runId ?? null,
      missed_run_id: standing.lost?.runId ?? null,
    };
    return [{ action: 'ack', job_name: name, before, after: { job_name: name, by: user, note } }];
  };
}
