/** When ticks came. */
import { floorTo, MINUTE } from '../../time/duration.ts';
import { first, type Queries, write } from '../engine/sql.ts';

export interface TickRow {
  at: number;
  host: string;
  /** Why its configuration was refused, if it was. */
  refusal: string | null;
}

export interface LastTick extends TickRow {
  /** `cron` stands for anything that starts a process for each tick. */
  source: 'cron' | 'run';
}

const SOURCE = `CASE WHEN EXISTS (SELECT 1 FROM dispatch_periods
  WHERE kind = 'run' AND subject = host AND starts_at <= at AND ends_at > at) THEN 'run' ELSE 'cron' END`;

export async function noteTick(queries: Queries, { at, host, refusal }: TickRow): Promise<void> {
  const oneLine = refusal?.replaceAll('\n', '; ');
  const row = { minute: floorTo(at, MINUTE), host, at, refusal: oneLine?.slice(0, 1000) ?? null };
  await write(queries, 'REPLACE', 'dispatch_ticks', row);
}

/** The last tick up to the minute of an instant. Any after that were made under a wrong clock, or later. */
export function lastTick(queries: Queries, upTo: number): Promise<LastTick | undefined> {
  const text = `SELECT at, host, refusal, ${SOURCE} AS source FROM dispatch_ticks
    WHERE minute = (SELECT MAX(minute) FROM dispatch_ticks WHERE minute <= ?) ORDER BY at DESC`;
  return first(queries, text, upTo);
}

export function ticksOfMinute(queries: Queries, instant: number): Promise<TickRow[]> {
  const text = 'SELECT at, host, refusal FROM dispatch_ticks WHERE minute = ? ORDER BY host';
  return queries.all(text, floorTo(instant, MINUTE));
}

/** The time of the last tick that accepted its configuration, up to the minute of an instant. */
export async function lastAcceptedTick(queries: Queries, upTo: number): Promise<number | undefined> {
  const text =
    'SELECT at FROM dispatch_ticks WHERE minute <= ? AND refusal IS NULL ORDER BY minute DESC LIMIT 1';
  return (await first<{ at: number }>(queries, text, upTo))?.at;
}

/** Each minute of a span that had a tick, in order. It has a refusal only if every host refused. */
export function ticksBetween(queries: Queries, from: number, upTo: number) {
  const text = `SELECT minute, CASE WHEN COUNT(refusal) = COUNT(*) THEN MAX(refusal) END AS refusal
    FROM dispatch_ticks WHERE minute BETWEEN ? AND ? GROUP BY minute ORDER BY minute`;
  return queries.all<{ minute: number; refusal: string | null }>(text, from, upTo);
}
