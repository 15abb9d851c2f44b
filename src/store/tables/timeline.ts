/** The history, counted. */
import type { Interval } from '../../calendar/blackout.ts';
import type { Outcome } from '../../record/reasons.ts';
import { countSlots, timetableOf } from '../../schedule/slots.ts';
import { among, type Queries } from '../engine/sql.ts';
import { DUE } from './runs.ts';

export interface TimelineCell {
  job_name: string;
  /** Counted from the start of the timeline. */
  bucket: number;
  outcome: Outcome;
  count: number;
}

type Counted = Omit<TimelineCell, 'bucket'> & { start: number };
type Several = Record<'job_name' | 'schedule' | 'timezone' | 'first_scheduled_at', string> & {
  outcome: Outcome;
  slot: number;
};

/** How many slots and manual runs of each job and outcome fall into each `step` of a span. `job_name` is the id. */
export async function countSlotsBy(
  queries: Queries,
  { from, until }: Interval,
  step: number,
  jobs?: string[],
): Promise<TimelineCell[]> {
  const chosen = `FROM dispatch_runs r WHERE filed_at >= ? AND ${among('job_name', jobs)}`;
  const values = [from, ...(jobs ?? [])];
  const single = await queries.all<Counted>(
    `SELECT job_name, since - since % ? AS start, outcome, COUNT(*) AS count
     FROM (SELECT job_name, outcome, ${DUE} - ? AS since ${chosen} AND COALESCE(slots, 1) = 1) due
     WHERE since >= 0 AND since < ? GROUP BY 1, 2, 3`,
    ...[step, from, ...values, until - from],
  );
  const several = await queries.all<Several>(
    `SELECT job_name, outcome, schedule, timezone, first_scheduled_at, slot ${chosen} AND slots > 1`,
    ...values,
  );

  const cells = new Map<string, TimelineCell>();
  const add = ({ job_name, start, outcome, count }: Counted) => {
    const key = `${job_name} ${start} ${outcome}`;
    const sum = count + (cells.get(key)?.count ?? 0);
    if (sum > 0) cells.set(key, { job_name, bucket: start / step, outcome, count: sum });
  };
  single.forEach(add);
  for (const row of several) {
    const [timetable, first] = [timetableOf(row), Math.max(from, Date.parse(row.first_scheduled_at))];
    for (let at = first - ((first - from) % step); at < until && at <= row.slot; at += step) {
      const count = countSlots(timetable, Math.max(at, first) - 1, Math.min(at + step - 1, row.slot));
      add({ ...row, start: at - from, count });
    }
  }
  return [...cells.values()];
}
