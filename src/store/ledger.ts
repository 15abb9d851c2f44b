/** What a pass writes. Each write leaves the store right if the process dies just after it. */

import {
  CLOCK_TOLERANCE,
  type Cursor,
  type Gap,
  type MissedRecord,
  missedAlone,
  missedAs,
} from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import type { Queries } from './engine/sql.ts';
import { claimSlot, isClaimed } from './tables/claims.ts';
import { moveCursor } from './tables/cursors.ts';
import { deleteGaps, hasGap, noteGap } from './tables/gaps.ts';
import { noteMissed, retractMissed } from './tables/missed.ts';
import { notePassing } from './tables/passings.ts';
import { closeCall, dropOwed, type OpenCall, openCall, oweCall, pendingOf } from './tables/pending.ts';
import { noteSwitch } from './tables/periods.ts';
import { noteResult, type RecordOptions } from './tables/results.ts';
import { findRunOfSlot, retractSkips, takeSlotOut } from './tables/run-slots.ts';
import { writeRun } from './tables/runs.ts';
import { supersedeUnsettled } from './tables/unsettled.ts';

/** A decision, ready to be written. */
export interface CursorMove {
  job: string;
  /** The cursor that the decision was made from. */
  from: Cursor | undefined;
  cursor: Cursor;
  skips: StoredRecord[];
  missed?: MissedRecord[];
  /** Set when the slot that was owed no longer is: with what that missed, if it did. */
  dropsOwed?: { missed: MissedRecord | undefined } | undefined;
  /** Set when the job has just been disabled or enabled: from when. */
  switchedAt?: number | undefined;
  /** Set when the cursor stood ahead of the clock, and went back. */
  reset?: { undone?: Gap } | undefined;
}

/** Its record has the trigger, and the slot if there is one. */
export interface Claim extends OpenCall {
  /** Whether the slot was claimed before, and is tried again. */
  isOwed: boolean;
  /** Whether it was claimed before, and is made up. */
  isClaimed?: boolean | undefined;
}

export interface MakingUp {
  job: string;
  at: number;
  /** The slot's record, as the backfill found it. */
  before: StoredRecord | undefined;
  merged: StoredRecord[];
  /** Gives an id, for a record that is split in two. */
  newId(): string;
}

/** Only a slot that is `owed` is ever sent again. */
export type Ending =
  { kind: 'may-have-run' | 'not-run' | 'missed' | 'settled' } | { kind: 'owed'; notBefore: number | null };

/** Part of a transaction. It gives the records that it stored, or undefined if another pass overtook it. */
export type Write = (tx: Queries) => Promise<StoredRecord[] | undefined>;

export function writeCursorMove(move: CursorMove, options: RecordOptions): Write {
  const { job, from, cursor, skips, missed = [], dropsOwed, switchedAt } = move;
  return async (tx) => {
    // Another pass may have undone it since, and have brought the cursor back to the same place.
    if (move.reset?.undone && !(await hasGap(tx, job, move.reset.undone))) return undefined;
    if (!(await moveCursor(tx, job, from, cursor))) return undefined;
    if (switchedAt !== undefined) {
      await noteSwitch(tx, job, cursor.enabled, switchedAt);
      // Going back to before a switch would make a backlog of the time that it was off.
      await deleteGaps(tx, job, 0);
    }
    await keepGaps(tx, move, options.now);
    // A manual run may have settled the owed slot since the decision, or a pass that overtook us have left another.
    const lapsed =
      dropsOwed && (await dropOwed(tx, job, dropsOwed.missed?.runId)) ? dropsOwed.missed : undefined;
    for (const each of lapsed ? [lapsed, ...missed] : missed) await noteMissed(tx, each, options);
    for (const { reason, slot } of skips) if (reason === 'merged' && slot) await claimSlot(tx, job, slot.at);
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
    if (slot && !claim.isOwed && !claim.isClaimed) await claimSlot(tx, jobId, slot.at);
    await openCall(tx, claim);
    return skips;
  };
}

/** Clears a past slot for a backfill's record, and the slots that its call serves too. It commits with the claim. */
export function writeMakingUp({ job, at, before, merged, newId }: MakingUp, options: RecordOptions): Write {
  const takeOut = (tx: Queries, record: StoredRecord | undefined, slot: number) =>
    record && takeSlotOut(tx, record, slot, newId(), options.now);
  return async (tx) => {
    const found = await findRunOfSlot(tx, job, at);
    // After an edit, another backfill may have the job's other lane.
    if (found?.runId !== before?.runId || found?.attempts !== before?.attempts) return undefined;
    await takeOut(tx, found, at);
    const served: StoredRecord[] = [];
    for (const record of merged) {
      if (!record.slot || (await isClaimed(tx, job, record.slot.at))) continue;
      await takeOut(tx, await findRunOfSlot(tx, job, record.slot.at), record.slot.at);
      await claimSlot(tx, job, record.slot.at);
      served.push(record);
    }
    return writeRecords(tx, served, options);
  };
}

/** Ends a claimed run, unless another pass has already recorded it as interrupted. */
export function writeEnd(record: StoredRecord, ending: Ending, options: RecordOptions): Write {
  return async (tx) => {
    const wasOpen = await (ending.kind === 'owed'
      ? oweCall(tx, record, ending.notBefore)
      : closeCall(tx, record));
    if (!wasOpen) return undefined;
    if (ending.kind === 'missed' && record.slot)
      await noteMissed(tx, missedAs(record, missedAlone(record.slot)), options);
    if (record.trigger === 'manual' && ending.kind === 'may-have-run') {
      await dropOwed(tx, record.jobId);
      await supersedeUnsettled(tx, record.jobId);
    }
    return writeRecords(tx, [record], options);
  };
}

/** A manual run that a rule stopped. */
export function writeRefusal(record: StoredRecord, options: RecordOptions): Write {
  return (tx) => writeRecords(tx, [record], options);
}

/** A jump of the cursor is remembered, so that it can be undone if the clock turns out to have been wrong. */
async function keepGaps(tx: Queries, { job, from, skips, reset }: CursorMove, now: number): Promise<void> {
  const undone = reset?.undone?.from;
  if (undone) {
    await retractSkips(tx, job, undone.upTo ?? undone.at);
    await retractMissed(tx, job, undone.upTo ?? undone.at);
    await deleteGaps(tx, job, undone.at);
  }
  const before = undone ?? from;
  if (!before) return;
  // A record may continue one from before the cursor, and a slot that moved back is due before its own instant.
  const startOf = ({ slot, firstAt }: StoredRecord) =>
    Math.min(Math.max(firstAt ?? now, before.at), slot?.due ?? now);
  if (skips.some((skip) => startOf(skip) < now - CLOCK_TOLERANCE)) await noteGap(tx, job, before, now);
}

async function writeRecords(tx: Queries, records: StoredRecord[], options: RecordOptions) {
  for (const record of records) {
    if (options.history) await writeRun(tx, record, options.now);
    await noteResult(tx, record, options);
    if (record.outcome === 'PASS' && options.awaited?.has(record.jobName))
      await notePassing(tx, record, options.now);
  }
  return records;
}
