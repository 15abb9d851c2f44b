/** Slots that should have run and did not. Each row commits with the record that stands for them. */
import type { MissedRecord } from '../../record/job-state.ts';
import { type Queries, write } from '../engine/sql.ts';

export async function noteMissed(tx: Queries, missed: MissedRecord, now: number): Promise<void> {
  const { jobId, slot, firstAt, count, runId, reason, cause } = missed;
  await write(tx, 'INSERT', 'dispatch_missed', {
    ...{ job_name: jobId, first_slot: firstAt, slot: slot.at, due: slot.due, slots: count },
    ...{ run_id: runId, reason, cause, noted_at: now },
  });
}

/** For slots after an own instant that are going to be judged again. */
export async function retractMissed(tx: Queries, job: string, after: number): Promise<void> {
  await tx.run('DELETE FROM dispatch_missed WHERE job_name = ? AND first_slot > ?', job, after);
}
