import type { Cursor, JobState } from '../../record/job-state.ts';
import { floorTo, MINUTE } from '../../time/duration.ts';
import { first, type Queries, write } from '../engine/sql.ts';
import { readOwed } from './pending.ts';

type CursorRow = Omit<Cursor, 'enabled'> & { job_name: string; enabled: number };

export async function readCursors(queries: Queries): Promise<Map<string, Cursor>> {
  const rows = await queries.all<CursorRow>(
    'SELECT job_name, at, schedule, timezone, enabled FROM dispatch_cursors',
  );
  return new Map(
    rows.map(({ job_name, enabled, ...cursor }) => [job_name, { ...cursor, enabled: enabled === 1 }]),
  );
}

/** The state of every job that has one, by id. */
export async function readStates(queries: Queries, now: number): Promise<Map<string, JobState>> {
  const states = new Map<string, JobState>();
  for (const [job, cursor] of await readCursors(queries))
    states.set(job, { cursor, claimed: [], owed: undefined });

  // A cursor that is reset goes back to the start of this minute.
  const restart = floorTo(now, MINUTE) - 1;
  const claims = await queries.all<{ job_name: string; slot: number }>(
    `SELECT k.job_name, c.slot FROM dispatch_cursors k CROSS JOIN dispatch_claims c
     WHERE c.job_name = k.job_name AND c.slot > CASE WHEN k.at < ? THEN k.at ELSE ? END AND c.slot <= ?`,
    ...[restart, restart, now],
  );
  for (const { job_name, slot } of claims.sort((a, b) => a.slot - b.slot))
    states.get(job_name)?.claimed.push(slot);

  for (const owed of await readOwed(queries)) {
    const state = states.get(owed.record.jobId);
    if (state) state.owed = owed;
  }
  return states;
}

/**
 * Moves a cursor only if it stands where the plan found it. The lane lock nearly always sees to that, but
 * not while an edit moves the job to another lane.
 */
export async function moveCursor(
  tx: Queries,
  job: string,
  from: Cursor | undefined,
  to: Cursor,
): Promise<boolean> {
  if (from) {
    const { changes } = await tx.run(
      `UPDATE dispatch_cursors SET at = ?, schedule = ?, timezone = ?, enabled = ?
       WHERE job_name = ? AND at = ? AND schedule = ? AND timezone = ? AND enabled = ?`,
      ...[...valuesOf(to), job, ...valuesOf(from)],
    );
    return changes > 0;
  }
  if (await first(tx, 'SELECT 1 FROM dispatch_cursors WHERE job_name = ?', job)) return false;
  await write(tx, 'INSERT', 'dispatch_cursors', { job_name: job, ...to, enabled: Number(to.enabled) });
  return true;
}

function valuesOf({ at, schedule, timezone, enabled }: Cursor) {
  return [at, schedule, timezone, Number(enabled)];
}
