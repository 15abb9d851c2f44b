import type { Job } from '../manifest/manifest.ts';
import { restsOnProjection } from '../plan/due.ts';
import { type Forecast, forecast } from '../plan/preview.ts';
import { lacksCalendar, policyOf } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import { dateAt, formatInstant } from '../time/zone.ts';

export interface Upcoming {
  job_name: string;
  scheduled_at: string;
  due_at: string;
  /** Whether projected holidays have a say in it. */
  projected: boolean;
  should_run: boolean;
  /** Why it will be skipped, or else the mode that lets it run. */
  reason: string;
  detail: string | null;
}

/** The next `count` slots of each job, by their due time. */
export function upcomingSlots(situations: Situation[], count: number): Upcoming[] {
  const all = situations.flatMap((situation) => {
    const own: { situation: Situation; coming: Forecast }[] = [];
    for (const coming of forecast(situation)) if (own.push({ situation, coming }) === count) break;
    return own;
  });
  return all
    .sort((a, b) => a.coming.slot.due - b.coming.slot.due)
    .map(({ situation, coming }) => describe(situation, coming));
}

function describe({ job, rules }: Situation, coming: Forecast): Upcoming {
  const { at, due } = coming.slot;
  const allowedBy = lacksCalendar(job, dateAt(due, job.timezone), rules)
    ? 'calendar-unknown'
    : policyOf(job, rules).mode;
  return {
    job_name: job.name,
    scheduled_at: formatInstant(at, job.timezone),
    due_at: formatInstant(due, job.timezone),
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
