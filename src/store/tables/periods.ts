/**
 * Why there may be no record of a slot: its lane was busy or held, its job was disabled, `dispatch run` had stopped, or
 * the record was pruned.
 */
import type { Interval } from '../../calendar/blackout.ts';
import { floorTo, MINUTE } from '../../time/duration.ts';
import { first, type Queries, write } from '../engine/sql.ts';

export interface Period {
  starts_at: number;
  /** Null while it lasts. */
  ends_at: number | null;
  detail: string | null;
}

export function noteBusy(queries: Queries, lane: string, interval: Interval, detail: string): Promise<void> {
  return addPeriod(queries, 'lock-busy', lane, interval, detail);
}

export async function noteSwitch(tx: Queries, job: string, enabled: boolean, at: number): Promise<void> {
  if (enabled) {
    const open = "kind = 'disabled' AND subject = ? AND ends_at IS NULL";
    await tx.run(`UPDATE dispatch_periods SET ends_at = ? WHERE ${open}`, at, job);
  } else {
    await write(tx, 'INSERT', 'dispatch_periods', { kind: 'disabled', subject: job, starts_at: at });
  }
}

/** A job has one such period, which grows to hold the own instants of all its slots that have left the history. */
export async function notePruned(tx: Queries, job: string, { from, until }: Interval): Promise<void> {
  const text = `UPDATE dispatch_periods SET starts_at = CASE WHEN starts_at > ? THEN ? ELSE starts_at END,
    ends_at = CASE WHEN ends_at < ? THEN ? ELSE ends_at END WHERE kind = 'pruned' AND subject = ?`;
  const { changes } = await tx.run(text, from, from, until, until, job);
  if (changes === 0) await addPeriod(tx, 'pruned', job, { from, until });
}

/** The latest period that overlaps an interval. `subject` is a lane for `lock-busy` and a job for `disabled`. */
export function findPeriod(
  queries: Queries,
  kind: 'lock-busy' | 'disabled',
  subject: string,
  { from, until }: Interval,
) {
  const text = `SELECT starts_at, ends_at, detail FROM dispatch_periods
    WHERE kind = ? AND subject = ? AND starts_at < ? AND (ends_at IS NULL OR ends_at > ?)
    ORDER BY starts_at DESC LIMIT 1`;
  return first<Period>(queries, text, kind, subject, until, from);
}

/** Its end is moved on while it lasts, so a hold that is killed does not last for ever. */
export async function noteHold(queries: Queries, { from, until }: Interval): Promise<void> {
  const text = `UPDATE dispatch_periods SET ends_at = CASE WHEN ends_at < ? THEN ? ELSE ends_at END
    WHERE kind = 'hold' AND subject = '' AND starts_at = ?`;
  const { changes } = await queries.run(text, until, until, from);
  if (changes === 0) await addPeriod(queries, 'hold', '', { from, until });
}

/**
 * The latest holds, each with the whole minutes that it touched, since ticks come once a minute. Ticks evaluate what
 * came under a hold as soon as it ends, so older ones no longer matter.
 */
export async function readHolds(queries: Queries): Promise<Interval[]> {
  const rows = await queries.all<{ starts_at: number; ends_at: number }>(
    "SELECT starts_at, ends_at FROM dispatch_periods WHERE kind = 'hold' AND subject = '' ORDER BY starts_at DESC LIMIT 20",
  );
  return rows.map(({ starts_at, ends_at }) => ({
    from: floorTo(starts_at, MINUTE),
    until: floorTo(ends_at, MINUTE) + MINUTE + 1,
  }));
}

/** A period of the kind `run` covers the minutes, one after another, whose ticks came from `dispatch run`. */
export async function noteRunTick(queries: Queries, host: string, at: number): Promise<void> {
  const from = floorTo(at, MINUTE);
  const until = from + MINUTE;
  const text =
    "UPDATE dispatch_periods SET ends_at = ? WHERE kind = 'run' AND subject = ? AND ends_at IN (?, ?)";
  const { changes } = await queries.run(text, until, host, from, until);
  if (changes === 0) await addPeriod(queries, 'run', host, { from, until });
}

function addPeriod(
  queries: Queries,
  kind: string,
  subject: string,
  { from, until }: Interval,
  detail?: string,
) {
  const row = { kind, subject, starts_at: from, ends_at: until, detail: detail ?? null };
  return write(queries, 'INSERT', 'dispatch_periods', row);
}
