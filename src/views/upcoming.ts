import type { Job } from '../manifest/manifest.ts';
import { restsOnProjection } from '../plan/due.ts';
import { type Forecast, forecast } from '../plan/preview.ts';
import { lacksCalendar, policyOf, type Rules } from '../plan/rules.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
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
export function upcomingSlots(
  jobs: Job[],
  states: Map<string, JobState>,
  rules: Rules,
  { after, count }: { after: number; count: number },
): Upcoming[] {
  const coming = jobs.flatMap((job) => {
    const own: { job: Job; verdict: Forecast }[] = [];
    for (const verdict of forecast(job, states.get(job.id) ?? NEW_JOB, rules, after)) {
      if (own.push({ job, verdict }) === count) break;
    }
    return own;
  });
  return coming
    .sort((a, b) => a.verdict.slot.due - b.verdict.slot.due)
    .map(({ job, verdict }) => describe(job, verdict, rules));
}

function describe(job: Job, verdict: Forecast, rules: Rules): Upcoming {
  const { at, due } = verdict.slot;
  const allowedBy = lacksCalendar(job, dateAt(due, job.timezone), rules)
    ? 'calendar-unknown'
    : policyOf(job, rules).mode;
  return {
    job_name: job.name,
    scheduled_at: formatInstant(at, job.timezone),
    due_at: formatInstant(due, job.timezone),
    projected: restsOnProjection(job, verdict.slot, rules),
    should_run: verdict.kind !== 'skip',
    reason: verdict.kind === 'skip' ? verdict.reason : allowedBy,
    detail: detailOf(job, verdict),
  };
}

function detailOf({ after }: Job, verdict: Forecast): string | null {
  if (verdict.kind === 'skip') return verdict.cause;
  if (verdict.kind === 'wait') return `waits: ${verdict.cause}`;
  if (verdict.owed) return `owed after ${verdict.owed.record.reason}`;
  return after.length > 0 ? `after ${after.join(', ')}` : null;
}
