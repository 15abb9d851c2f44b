/** What a pass writes. Each write leaves the store right if the process dies just after it. */
import type { Cursor } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import type { Queries } from './engine/sql.ts';
import { claimSlot } from './tables/claims.ts';
import { moveCursor } from './tables/cursors.ts';
import { closeCall, dropOwed, type OpenCall, openCall, oweCall, pendingOf } from './tables/pending.ts';
import { noteSwitch } from './tables/periods.ts';
import { noteResult, type RecordOptions } from './tables/results.ts';
import { retractMisfires, writeRun } from './tables/runs.ts';

/** A decision, ready to be written. */
export interface CursorMove {
  job: string;
  /** The cursor that the decision was made from. */
  from: Cursor | undefined;
  cursor: Cursor;
  skips: StoredRecord[];
  /** Set when the job has just been disabled or enabled: from when. */
  switchedAt?: number | undefined;
  /** Set when the cursor stood ahead of the clock, and went back. */
  reset?: { from: number; to: number } | undefined;
}

/** Its record has the trigger, and the slot if there is one. */
export interface Claim extends OpenCall {
  /** Whether the slot was claimed before, and is tried again. */
  isOwed: boolean;
}

/** Only a slot that is `owed` is ever sent again. */
export type Ending = { kind: 'may-have-run' | 'not-run' } | { kind: 'owed'; notBefore: number | null };

/** Part of a transaction. It gives the records that it stored, or undefined if another pass overtook it. */
export type Write = (tx: Queries) => Promise<StoredRecord[] | undefined>;

export function writeCursorMove(move: CursorMove, options: RecordOptions): Write {
  const { job, from, cursor, skips, switchedAt, reset } = move;
  return async (tx) => {
    if (!(await moveCursor(tx, job, from, cursor))) return undefined;
    // Only a job's latest slot can be owed.
    if (cursor !== from) await dropOwed(tx, job);
    if (switchedAt !== undefined) await noteSwitch(tx, job, cursor.enabled, switchedAt);
    if (reset) await retractMisfires(tx, job, reset.to, options.now);
    return writeRecords(tx, skips, options);
  };
}

/** A claim, together with the move of its cursor. The call may be made only when this has committed. */
export function writeClaim(claim: Claim, move?: Write): Write {
  const { runId, jobId, slot } = claim.record;
  return async (tx) => {
    const pending = await pendingOf(tx, jobId);
    // After an edit, the job's last call may still be in flight in its old lane.
    if (pending.some(({ state }) => state === 'calling')) return undefined;
    if (claim.isOwed && !pending.some((owed) => owed.run_id === runId)) return undefined;
    const skips = move ? await move(tx) : [];
    if (!skips) return undefined;
    if (slot && !claim.isOwed) await claimSlot(tx, jobId, slot.at);
    await openCall(tx, claim);
    return skips;
  };
}

/** Ends a claimed run, unless another pass has already recorded it as interrupted. */
export function writeEnd(record: StoredRecord, ending: Ending, options: RecordOptions): Write {
  return async (tx) => {
    const wasOpen = await (ending.kind === 'owed'
      ? oweCall(tx, record, ending.notBefore)
      : closeCall(tx, record));
    if (!wasOpen) return undefined;
    if (record.trigger === 'manual' && ending.kind === 'may-have-run') await dropOwed(tx, record.jobId);
    return writeRecords(tx, [record], options);
  };
}

/** A manual run that a rule stopped. */
export function writeRefusal(record: StoredRecord, options: RecordOptions): Write {
  return (tx) => writeRecords(tx, [record], options);
}

async function writeRecords(tx: Queries, records: StoredRecord[], options: RecordOptions) {
  for (const record of records) {
    if (options.history) await writeRun(tx, record, options.now);
    await noteResult(tx, record, options);
  }
  return records;
}
