import type { Cursor, JobState } from '../../record/job-state.ts';
import { floorTo, MINUTE } from '../../time/duration.ts';
import { among, first, type Queries, write } from '../engine/sql.ts';
import { claimsFromCursors, claimsOf } from './claims.ts';
import { gapsAround } from './gaps.ts';
import { readOwed } from './pending.ts';
import { readHolds } from './periods.ts';

interface CursorRow {
  job_name: string;
  at: number;
  schedule: string;
  timezone: string;
  enabled: number;
  details: string | null;
}

/** By job id. Details count only for the cursor that they were written with: release 1.0.0 may have moved it since. */
export async function readCursors(queries: Queries, jobs?: string[]): Promise<Map<string, Cursor>> {
  const rows = await queries.all<CursorRow>(
    `SELECT k.job_name, k.at, k.schedule, k.timezone, k.enabled, d.data AS details
     FROM dispatch_cursors k LEFT JOIN dispatch_cursor_details d ON d.job_name = k.job_name AND d.at = k.at
     WHERE ${among('k.job_name', jobs)}`,
    ...(jobs ?? []),
  );
  return new Map(
    rows.map(({ job_name, at, schedule, timezone, enabled, details }) => [
      job_name,
      { at, schedule, timezone, enabled: enabled === 1, ...(details && JSON.parse(details)) },
    ]),
  );
}

/**
 * Moves a cursor only if it stands where the decision found it. The lane lock nearly always sees to that, but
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
      ...[...Object.values(columnsOf(to)), job, ...Object.values(columnsOf(from))],
    );
    if (changes === 0) return false;
  } else {
    if (await first(tx, 'SELECT 1 FROM dispatch_cursors WHERE job_name = ?', job)) return false;
    await write(tx, 'INSERT', 'dispatch_cursors', { job_name: job, ...columnsOf(to) });
  }
  const data = detailsOf(to);
  if (data !== '{}' || (from && detailsOf(from) !== '{}')) {
    await write(tx, 'REPLACE', 'dispatch_cursor_details', {
      job_name: job,
      at: to.at,
      up_to: to.upTo ?? null,
      data,
    });
  }
  return true;
}

function columnsOf({ at, schedule, timezone, enabled }: Cursor) {
  return { at, schedule, timezone, enabled: Number(enabled) };
}

function detailsOf({ upTo, earlyUpTo, resume }: Cursor): string {
  return JSON.stringify({ upTo, earlyUpTo, resume });
}

/** The state of every job that has one, or of some `jobs`, by id. */
export async function readStates(
  queries: Queries,
  now: number,
  jobs?: string[],
): Promise<Map<string, JobState>> {
  const holds = await readHolds(queries);
  const states = new Map<string, JobState>();
  for (const [job, cursor] of await readCursors(queries, jobs))
    states.set(job, { cursor, claimed: [], owed: undefined, holds });

  // A cursor that is reset goes back to the start of this minute.
  for (const { job_name, slot } of await claimsFromCursors(queries, floorTo(now, MINUTE) - 1, jobs)) {
    states.get(job_name)?.claimed.push(slot);
  }
  for (const owed of await readOwed(queries)) {
    const state = states.get(owed.record.jobId);
    if (state) state.owed = owed;
  }
  const gaps = await gapsAround(queries, now);
  for (const [job, state] of states) {
    const gap = gaps.get(job);
    // How far back its slots are then judged depends on where they move to.
    const goesBack = gap || (state.cursor?.upTo !== undefined && state.cursor.at > now);
    if (goesBack) Object.assign(state, { gap, claimed: await claimsOf(queries, job) });
  }
  return states;
}
