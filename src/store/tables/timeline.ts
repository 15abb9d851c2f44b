/** The runs, counted. */
import type { Interval } from '../../calendar/blackout.ts';
import type { Outcome } from '../../record/reasons.ts';
import { hasSlot, type RunOfSlot } from '../../record/run.ts';
import { firstSlotOf } from '../../record/span.ts';
import { countSlots, timetableOf } from '../../schedule/slots.ts';
import { among, type Queries } from '../engine/sql.ts';
import { selectRuns } from './runs.ts';

export interface TimelineCell {
  job_name: string;
  /** Counted from the start of the timeline. */
  bucket: number;
  outcome: Outcome;
  count: number;
}

type Counted = Omit<TimelineCell, 'bucket'> & { start: number };

/**
 * How many slots and extra runs of each job and outcome fall into each `step` of a span. An earlier attempt that failed
 * counts too, so that a later PASS does not hide it. `job_name` is the id.
 */
export async function countSlotsBy(
  queries: Queries,
  { from, until }: Interval,
  step: number,
  jobs?: string[],
): Promise<TimelineCell[]> {
  const chosen = `filed_at >= ? AND LENGTH(outcome) > 0 AND ${among('job_id', jobs)}`;
  const values = [from, ...(jobs ?? [])];
  const countIn = (table: string, condition: string) => {
    const text = `SELECT job_id AS job_name, since - since % ? AS start, outcome, COUNT(*) AS count
      FROM (SELECT job_id, outcome, due - ? AS since FROM ${table} WHERE ${chosen} AND ${condition}) runs
      WHERE since >= 0 AND since < ? GROUP BY 1, 2, 3`;
    return queries.all<Counted>(text, step, from, ...values, until - from);
  };
  const single = [
    ...(await countIn('dispatch_job_runs', 'slots <= 1')),
    ...(await countIn('dispatch_attempts', "outcome = 'FAIL'")),
  ];
  const spans = (await selectRuns(queries, `${chosen} AND slots > 1`, ...values)).filter(hasSlot);

  const cells = new Map<string, TimelineCell>();
  const add = ({ job_name, start, outcome, count }: Counted) => {
    const key = `${job_name} ${start} ${outcome}`;
    const sum = count + (cells.get(key)?.count ?? 0);
    if (sum > 0) cells.set(key, { job_name, bucket: start / step, outcome, count: sum });
  };
  single.forEach(add);
  for (const run of spans) {
    const timetable = timetableOf(run);
    const first = Math.max(from, firstSlotOf(run).at);
    for (let at = first - ((first - from) % step); at < until && at <= run.slot.at; at += step) {
      const count = countSlots(timetable, Math.max(at, first) - 1, Math.min(at + step - 1, run.slot.at));
      add({ job_name: run.jobId, outcome: run.result?.outcome ?? 'SKIP', start: at - from, count });
    }
  }
  return [...cells.values()];
}

/** By job, the failed calls of the runs that were due in a span, also if they passed later. The earliest job is first. */
export function failuresIn(queries: Queries, { from, until }: Interval) {
  const failed = (table: string) =>
    `SELECT job_id, due FROM ${table} WHERE outcome = 'FAIL' AND filed_at >= ? AND due >= ? AND due < ?`;
  const text = `SELECT job_id, MIN(due) AS first_due, COUNT(*) AS count
    FROM (${failed('dispatch_job_runs')} UNION ALL ${failed('dispatch_attempts')}) failures
    GROUP BY job_id ORDER BY 2, 1`;
  const values = [from, from, until];
  return queries.all<{ job_id: string; first_due: number; count: number }>(text, ...values, ...values);
}

/** The missed runs whose last slot was due from an instant on: of some jobs, or else of all. */
export async function missedSince(queries: Queries, from: number, jobs?: string[]): Promise<RunOfSlot[]> {
  const where = `filed_at >= ? AND due >= ? AND is_missed = 1 AND ${among('job_id', jobs)}`;
  return (await selectRuns(queries, where, from, from, ...(jobs ?? []))).filter(hasSlot);
}

/** By job id: the first and last due times of the wanted slots that were skipped or missed since an instant. */
export async function readUncalledSince(queries: Queries, since: number) {
  const rows = await queries.all<{ job_id: string; first_due: number; last_due: number }>(
    `SELECT job_id, MIN(COALESCE(first_slot, due)) AS first_due, MAX(due) AS last_due FROM dispatch_job_runs
     WHERE filed_at >= ? AND due >= ? AND slot IS NOT NULL AND is_wanted = 1 AND state IN ('skipped', 'missed')
     GROUP BY job_id`,
    since,
    since,
  );
  return new Map(rows.map(({ job_id, first_due, last_due }) => [job_id, { from: first_due, to: last_due }]));
}
