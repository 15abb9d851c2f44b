/** A day by half hour: what became of the slots, and what stood in their way. */
import type { Interval } from '../calendar/blackout.ts';
import { listBlackouts } from '../controls/blackouts.ts';
import { TICK_GAP } from '../health/host-findings.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Rules } from '../plan/rules.ts';
import { firstSlotOf } from '../record/span.ts';
import type { Queries } from '../store/engine/sql.ts';
import { lastTick, ticksBetween } from '../store/tables/ticks.ts';
import { countSlotsBy, failuresIn, missedSince, type TimelineCell } from '../store/tables/timeline.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';

export interface Span {
  kind: 'no-tick' | 'manifest-refused' | 'pause' | 'blackout' | 'missed';
  /** Null for every job. */
  job_name: string | null;
  from: string;
  until: string;
  detail: string | null;
}

/** A job that had calls fail, even if they have passed since. */
export interface FailedJob {
  job_name: string;
  /** When the first run that failed was due. */
  due_at: string;
  failures: number;
}

export interface Timeline {
  /** When each bucket starts. */
  buckets: string[];
  /** When the last one ends. */
  until: string;
  cells: TimelineCell[];
  spans: Span[];
  /** The first few of all jobs, chosen or not, and how many there are. */
  failed: FailedJob[];
  failed_jobs: number;
}

/** A span before its times are written out. */
type Found = Interval & Pick<Span, 'kind' | 'job_name' | 'detail'>;

export const BUCKET = 30 * MINUTE;
const MOST_FAILED = 10;

/** Without `chosen`, it is of every job. */
export async function timelineOf(
  queries: Queries,
  rules: Rules,
  { day, chosen, now }: { day: Interval; chosen: Job[] | undefined; now: number },
): Promise<Timeline> {
  const { jobs: all, site } = rules.settings;
  const jobs = chosen ?? all;
  const ids = chosen?.map(({ id }) => id);
  const names = new Map(jobs.map(({ id, name }) => [id, name]));
  const nameOf = (id: string) => names.get(id) ?? id;
  const shown = (instant: number) => formatInstant(instant, site.timezone);

  const found: Found[] = [
    ...(await outagesIn(queries, day, now)),
    ...rules.controls.pauses
      .filter(({ job }) => job === null || names.has(job))
      .map(({ job, from, until, note }): Found => {
        return { kind: 'pause', job_name: job && nameOf(job), from, until: until ?? day.until, detail: note };
      }),
    ...listBlackouts(rules, jobs).map(({ job_name, from, until, note }): Found => {
      return { kind: 'blackout', job_name, from: Date.parse(from), until: Date.parse(until), detail: note };
    }),
    ...(await missedSince(queries, day.from, ids)).map((run): Found => {
      const detail = run.result?.error ?? run.cause ?? null;
      return {
        kind: 'missed',
        job_name: nameOf(run.jobId),
        from: firstSlotOf(run).due,
        until: run.slot.due + 1,
        detail,
      };
    }),
  ];
  const cells = await countSlotsBy(queries, day, BUCKET, ids);
  const failures = await failuresIn(queries, day);
  return {
    buckets: Array.from({ length: (day.until - day.from) / BUCKET }, (_, index) =>
      shown(day.from + index * BUCKET),
    ),
    until: shown(day.until),
    cells: cells.map((cell) => ({ ...cell, job_name: nameOf(cell.job_name) })),
    spans: found
      .filter(({ from, until }) => from < day.until && until > day.from)
      .map((span) => ({ ...span, from: shown(span.from), until: shown(span.until) })),
    failed: failures.slice(0, MOST_FAILED).map(({ job_id, first_due, count }) => ({
      job_name: all.find(({ id }) => id === job_id)?.name ?? job_id,
      due_at: shown(first_due),
      failures: count,
    })),
    failed_jobs: failures.length,
  };
}

/** The time before the first tick of all is no outage. */
async function outagesIn(queries: Queries, day: Interval, now: number): Promise<Found[]> {
  const end = Math.min(day.until, now);
  const outages: Found[] = [];
  const note = (kind: Span['kind'], from: number, until: number, detail: string | null = null) =>
    outages.push({ kind, job_name: null, from, until, detail });
  let last = (await lastTick(queries, day.from - 1))?.at;
  const noteGap = (until: number) => {
    if (last !== undefined && until - last > TICK_GAP) note('no-tick', floorTo(last, MINUTE) + MINUTE, until);
  };
  for (const { minute, refusal } of await ticksBetween(queries, day.from, end)) {
    noteGap(minute);
    const latest = outages.at(-1);
    const wasRefused = latest?.kind === 'manifest-refused' && latest.until > (last ?? 0);
    if (refusal && wasRefused) latest.until = minute + MINUTE;
    else if (refusal) note('manifest-refused', minute, minute + MINUTE, refusal);
    last = minute;
  }
  noteGap(end);
  return outages;
}
