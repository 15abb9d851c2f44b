/** What a pass writes. Each write leaves the store right if the process dies just after it. */
import type { Cursor, Start } from '../plan/cursor.ts';
import type { RunRecord, StoredRecord } from '../record/record.ts';
import { first, type Queries, write } from './engine/sql.ts';
import { moveCursor } from './tables/cursors.ts';
import { noteSwitch } from './tables/periods.ts';
import { noteResult } from './tables/results.ts';
import { fileRun, retractMisfires } from './tables/runs.ts';

/** What becomes of a finished record. */
export interface RecordOptions {
  now: number;
  history: boolean;
  alerts: boolean;
}

/** A plan, ready to be written. */
export interface CursorMove extends Pick<Start, 'cursor' | 'switchedAt' | 'reset'> {
  job: string;
  /** The cursor that the plan was made from. */
  from: Cursor | undefined;
  skips: StoredRecord[];
}

export interface Claim {
  stored: StoredRecord;
  /** A `new` slot, one that is `owed` and tried again, or a `manual` run, which has no slot. */
  kind: 'new' | 'owed' | 'manual';
  /** When every attempt of the call will have timed out. */
  deadline: number;
}

/** Only a slot that is `owed` is ever sent again. */
export type Ending = 'may-have-run' | 'owed' | 'not-run';

export interface OpenCall {
  stored: StoredRecord;
  deadline: number;
}

/** Part of a transaction. It gives the records that it stored, or undefined if another pass overtook it. */
export type Write = (tx: Queries) => Promise<RunRecord[] | undefined>;

export function writeCursorMove(
  { job, from, cursor, skips, switchedAt, reset }: CursorMove,
  options: RecordOptions,
): Write {
  return async (tx) => {
    if (!(await moveCursor(tx, job, from, cursor))) return undefined;
    // Only a job's latest slot can be owed.
    if (cursor !== from) await dropOwed(tx, job);
    if (switchedAt !== undefined) await noteSwitch(tx, job, cursor.enabled, switchedAt);
    if (reset) await retractMisfires(tx, job, reset.to, options.now);
    return file(tx, skips, options);
  };
}

/** A claim, together with the step that moves its cursor. The call may be made only when this has committed. */
export function writeClaim({ stored, kind, deadline }: Claim, step?: Write): Write {
  const { run_id, job_name, lane, scheduled_at } = stored.record;
  return async (tx) => {
    const pending = await tx.all<{ run_id: string; state: string }>(
      'SELECT run_id, state FROM dispatch_pending WHERE job_name = ?',
      job_name,
    );
    // After an edit, the job's last call may still be in flight in its old lane.
    if (pending.some(({ state }) => state === 'calling')) return undefined;
    if (kind === 'owed' && !pending.some((owed) => owed.run_id === run_id)) return undefined;
    const skips = step ? await step(tx) : [];
    if (!skips) return undefined;

    // The primary key is the last line of defence: a second claim on a slot cannot commit.
    if (kind === 'new') {
      await write(tx, 'INSERT', 'dispatch_claims', { job_name, slot: Date.parse(scheduled_at ?? '') });
    }
    await write(tx, 'REPLACE', 'dispatch_pending', {
      run_id,
      job_name,
      lane,
      state: 'calling',
      deadline,
      data: JSON.stringify(stored),
    });
    return skips;
  };
}

/** Ends a claimed run, unless another pass has already recorded it as interrupted. */
export function writeEnd(stored: StoredRecord, ending: Ending, options: RecordOptions): Write {
  const { run_id, job_name, trigger } = stored.record;
  const mine = "WHERE job_name = ? AND run_id = ? AND state = 'calling'";
  return async (tx) => {
    const { changes } = await (ending === 'owed'
      ? tx.run(
          `UPDATE dispatch_pending SET state = 'owed', data = ? ${mine}`,
          JSON.stringify(stored),
          job_name,
          run_id,
        )
      : tx.run(`DELETE FROM dispatch_pending ${mine}`, job_name, run_id));
    if (changes === 0) return undefined;
    if (trigger === 'manual' && ending === 'may-have-run') await dropOwed(tx, job_name);
    return file(tx, [stored], options);
  };
}

/** A manual run that a rule stopped. */
export function writeRefusal(stored: StoredRecord, options: RecordOptions): Write {
  return (tx) => file(tx, [stored], options);
}

/** Calls that were claimed and have not ended. To the holder of their lane's lock, they are orphans. */
export async function openCalls(queries: Queries): Promise<OpenCall[]> {
  const rows = await queries.all<{ data: string; deadline: number }>(
    "SELECT data, deadline FROM dispatch_pending WHERE state = 'calling' ORDER BY run_id",
  );
  return rows.map(({ data, deadline }) => ({ stored: JSON.parse(data), deadline }));
}

export async function isClaimed(queries: Queries, job: string, slot: number): Promise<boolean> {
  return Boolean(
    await first(queries, 'SELECT 1 FROM dispatch_claims WHERE job_name = ? AND slot = ?', job, slot),
  );
}

async function dropOwed(tx: Queries, job: string): Promise<void> {
  await tx.run("DELETE FROM dispatch_pending WHERE job_name = ? AND state = 'owed'", job);
}

async function file(tx: Queries, all: StoredRecord[], options: RecordOptions): Promise<RunRecord[]> {
  for (const stored of all) {
    if (options.history) await fileRun(tx, stored, options.now);
    await noteResult(tx, stored, options);
  }
  return all.map(({ record }) => record);
}
