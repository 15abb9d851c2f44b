/** The history, slot by slot. One record can stand for many. */
import { isUndelivered, type StoredRecord } from '../../record/record.ts';
import { slotAt } from '../../record/slot.ts';
import { countSlots, nextSlot, previousSlot, timetableOf } from '../../schedule/slots.ts';
import type { Queries } from '../engine/sql.ts';
import { findRun, selectRuns, writeRun } from './runs.ts';

/** The record that has this own instant among its slots. */
export async function findRunOfSlot(
  queries: Queries,
  job: string,
  at: number,
): Promise<StoredRecord | undefined> {
  const record = await findRun(queries, job, at, at);
  return record && (record.slot?.at === at || nextSlot(timetableOf(record), at - 1, at) === at)
    ? record
    : undefined;
}

export function listRunsOfSlots(
  queries: Queries,
  job: string,
  from: number,
  upTo: number,
): Promise<StoredRecord[]> {
  return selectRuns(queries, 'job_name = ? AND slot >= ? AND slot <= ? ORDER BY slot', job, from, upTo);
}

/** When the job's manual runs that may have run began, oldest first. */
export async function readManualRuns(queries: Queries, job: string): Promise<number[]> {
  const records = await selectRuns(queries, 'job_name = ? AND slot IS NULL', job);
  return records
    .flatMap((record) => (isUndelivered(record) ? [] : (record.startedAt ?? [])))
    .sort((a, b) => a - b);
}

/** Takes one slot out of its record, so that it can have another. The slots on either side keep theirs. */
export async function takeSlotOut(
  tx: Queries,
  record: StoredRecord,
  at: number,
  spareId: string,
  now: number,
): Promise<void> {
  const { runId, firstAt, slot, count } = record;
  const [timetable, last] = [timetableOf(record), slot?.at ?? at];
  const before = firstAt === null ? undefined : previousSlot(timetable, at - 1, firstAt - 1);
  const countBefore =
    firstAt === null || before === undefined ? 0 : countSlots(timetable, firstAt - 1, before);
  if (before !== undefined)
    await writeRun(tx, { ...record, runId: spareId, slot: slotAt(before), count: countBefore }, now);
  const after = nextSlot(timetable, at, last);
  if (after === undefined) await tx.run('DELETE FROM dispatch_runs WHERE run_id = ?', runId);
  else await writeRun(tx, { ...record, firstAt: after, count: (count ?? 1) - countBefore - 1 }, now);
}

/** Takes out the records of the unclaimed slots after an own instant, which are going to be judged again. */
export async function retractSkips(tx: Queries, job: string, after: number): Promise<void> {
  const claim =
    'SELECT 1 FROM dispatch_claims c WHERE c.job_name = dispatch_runs.job_name AND c.slot = dispatch_runs.slot';
  const oldest = await findRun(tx, job, after + 1, after);
  await tx.run(
    `DELETE FROM dispatch_runs WHERE job_name = ? AND slot > ? AND NOT EXISTS (${claim})`,
    job,
    after,
  );
  if (oldest?.firstAt == null) return;
  // It was continued from before, and keeps those slots.
  const timetable = timetableOf(oldest);
  const slot = slotAt(previousSlot(timetable, after) ?? oldest.firstAt);
  const count = countSlots(timetable, oldest.firstAt - 1, after);
  await writeRun(tx, { ...oldest, slot, count }, Math.min(after, oldest.finishedAt ?? after));
}
