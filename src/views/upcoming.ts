import type { Job } from '../manifest/manifest.ts';
import { restsOnProjection } from '../plan/due.ts';
import { caughtUp, type Forecast, forecast, foreseenRun } from '../plan/preview.ts';
import { lacksCalendar, policyOf } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import type { RunPeriod } from '../record/run.ts';
import type { Queries } from '../store/engine/sql.ts';
import { foreseePeriods } from '../tick/read-period.ts';
import { dateAt, formatInstant } from '../time/zone.ts';

export interface Upcoming {
  job_name: string;
  scheduled_at: string;
  due_at: string;
  /** The period that it gets if each call before it passes. A slot that is closed has none. */
  period_start: string | null;
  period_end: string | null;
  /** Whether it depends on projected holidays. */
  projected: boolean;
  should_run: boolean;
  /** Why it will be skipped, or else the mode that lets it run. */
  reason: string;
  detail: string | null;
}

/** The next `count` slots of each job, by their due time. Without a store, the jobs are taken to be new. */
export async function upcomingSlots(
  queries: Queries | undefined,
  situations: Situation[],
  count: number,
): Promise<Upcoming[]> {
  const all: { due: number; upcoming: Upcoming }[] = [];
  for (const situation of situations) {
    const periodOf = foreseePeriods(queries, caughtUp(situation));
    let left = count;
    for (const coming of forecast(situation)) {
      const isWanted = coming.kind !== 'skip' || coming.isWanted !== false;
      const run = coming.run ?? foreseenRun(situation, coming.slot);
      const single = { ...run, slot: coming.slot, firstAt: undefined };
      const period = isWanted ? await periodOf(single, coming.kind !== 'skip') : undefined;
      all.push({ due: coming.slot.due, upcoming: describe(situation, coming, period) });
      if (--left === 0) break;
    }
  }
  return all.sort((a, b) => a.due - b.due).map(({ upcoming }) => upcoming);
}

function describe({ job, rules }: Situation, coming: Forecast, period: RunPeriod | undefined): Upcoming {
  const { at, due } = coming.slot;
  const allowedBy = lacksCalendar(job, dateAt(due, job.timezone), rules)
    ? 'calendar-unknown'
    : policyOf(job, rules).mode;
  return {
    job_name: job.name,
    scheduled_at: formatInstant(at, job.timezone),
    due_at: formatInstant(due, job.timezone),
    period_start: period ? formatInstant(period.start, job.timezone) : null,
    period_end: period ? formatInstant(period.end, job.timezone) : null,
    projected: restsOnProjection(job, coming.slot, rules),
    should_run: coming.kind !== 'skip',
    reason: coming.kind === 'skip' ? coming.reason : allowedBy,
    detail: detailOf(job, coming),
  };
}

function detailOf({ after }: Job, coming: Forecast): string | null {
  if (coming.kind === 'skip') return coming.cause;
  if (coming.kind === 'wait') return `waits: ${coming.cause}`;
  if (coming.run?.result) return `pending after ${coming.run.result.reason}`;
  if (coming.isKept) return 'kept from the schedule before the last edit';
  return after.length > 0 ? `after ${after.join(', ')}` : null;
}
