/** The transactions of a pass. Each leaves the store right if the process dies just after it. */
import type { Cursor, Start } from '../plan/cursor.ts';
import type { Filed } from '../plan/record.ts';
import { moveCursor } from './cursors.ts';
import { noteSwitch } from './periods.ts';
import { noteResult } from './results.ts';
import { fileRun } from './runs.ts';
import { first, type Queries, type Sql, write } from './sql.ts';

/** What becomes of a finished record. */
export interface Filing {
  now: number;
  history: boolean;
  alerts: boolean;
}

/** A plan, ready to be written. */
export interface Step extends Pick<Start, 'cursor' | 'switchedAt'> {
  job: string;
  /** The cursor that the plan was made from. */
  from: Cursor | undefined;
  skips: Filed[];
}

export interface Claim {
  filed: Filed;
  /** A `new` slot, one that is `owed` and tried again, or a `manual` run, which has no slot. */
  kind: 'new' | 'owed' | 'manual';
  /** When every attempt of the call will have timed out. */
  deadline: number;
}

/** `ran` includes "may have run". Only a slot that is `owed` is ever sent again. */
export type Ending = 'ran' | 'owed' | 'not-run';

export interface OpenCall {
  filed: Filed;
  deadline: number;
}

/** Writes steps that call nothing, and gives back those that were not overtaken. */
export function commitSteps(sql: Sql, steps: Step[], filing: Filing): Promise<Step[]> {
  return sql.transaction(async (tx) => {
    const applied: Step[] = [];
    for (const step of steps) if (await apply(tx, step, filing)) applied.push(step);
    return applied;
  });
}

/** Commits a claim together with its cursor. Only when this gives true may the call be made. */
export function commitClaim(
  sql: Sql,
  claim: Claim,
  step: Step | undefined,
  filing: Filing,
): Promise<boolean> {
  const { run_id, job_name, lane, scheduled_at } = claim.filed.record;
  return sql.transaction(async (tx) => {
    // After an edit, the job's last call may still be in flight in its old lane.
    const pending = await tx.all<{ run_id: string; state: string }>(
      'SELECT run_id, state FROM dispatch_pending WHERE job_name = ?',
      job_name,
    );
    if (pending.some(({ state }) => state === 'calling')) return false;
    if (claim.kind === 'owed' && !pending.some((owed) => owed.run_id === run_id)) return false;
    if (step && !(await apply(tx, step, filing))) return false;

    // The primary key is the last line of defence: a second claim on a slot cannot commit.
    if (claim.kind === 'new')
      await write(tx, 'INSERT', 'dispatch_claims', { job_name, slot: Date.parse(scheduled_at ?? '') });
    const row = {
      run_id,
      job_name,
      lane,
      state: 'calling',
      deadline: claim.deadline,
      data: JSON.stringify(claim.filed),
    };
    await write(tx, 'REPLACE', 'dispatch_pending', row);
    return true;
  });
}

/** Ends a claimed run. It gives false if another pass has already recorded it as interrupted. */
export function commitEnd(sql: Sql, filed: Filed, ending: Ending, filing: Filing): Promise<boolean> {
  const { run_id, job_name, trigger } = filed.record;
  return sql.transaction(async (tx) => {
    const mine = "WHERE job_name = ? AND run_id = ? AND state = 'calling'";
    const { changes } = await (ending === 'owed'
      ? tx.run(
          `UPDATE dispatch_pending SET state = 'owed', data = ? ${mine}`,
          JSON.stringify(filed),
          job_name,
          run_id,
        )
      : tx.run(`DELETE FROM dispatch_pending ${mine}`, job_name, run_id));
    if (changes === 0) return false;
    if (trigger === 'manual' && ending === 'ran') await forgive(tx, job_name);
    await file(tx, filed, filing);
    return true;
  });
}

/** Records a manual run that a rule stopped. */
export function commitRefusal(sql: Sql, filed: Filed, filing: Filing): Promise<void> {
  return sql.transaction((tx) => file(tx, filed, filing));
}

/** Calls that were claimed and have not ended. To the holder of their lane's lock, they are orphans. */
export async function openCalls(queries: Queries): Promise<OpenCall[]> {
  const rows = await queries.all<{ data: string; deadline: number }>(
    "SELECT data, deadline FROM dispatch_pending WHERE state = 'calling' ORDER BY run_id",
  );
  return rows.map(({ data, deadline }) => ({ filed: JSON.parse(data), deadline }));
}

export async function isClaimed(queries: Queries, job: string, slot: number): Promise<boolean> {
  return Boolean(
    await first(queries, 'SELECT 1 FROM dispatch_claims WHERE job_name = ? AND slot = ?', job, slot),
  );
}

async function apply(
  tx: Queries,
  { job, from, cursor, skips, switchedAt }: Step,
  filing: Filing,
): Promise<boolean> {
  if (!(await moveCursor(tx, job, from, cursor))) return false;
  // Only a job's latest slot can be owed.
  if (cursor !== from) await forgive(tx, job);
  if (switchedAt !== undefined) await noteSwitch(tx, job, cursor.enabled, switchedAt);
  for (const skip of skips) await file(tx, skip, filing);
  return true;
}

async function forgive(tx: Queries, job: string): Promise<void> {
  await tx.run("DELETE FROM dispatch_pending WHERE job_name = ? AND state = 'owed'", job);
}

async function file(tx: Queries, filed: Filed, filing: Filing): Promise<void> {
  if (filing.history) await fileRun(tx, filed, filing.now);
  await noteResult(tx, filed, filing);
}
