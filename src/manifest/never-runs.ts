/** Whether a policy leaves a job any day at all. Each tick asks it of every job, so the usual answer is quick. */
import type { Calendar } from '../calendar/holidays.ts';
import { type Policy, whyClosed } from '../calendar/open-day.ts';
import { firesOn } from '../schedule/days.ts';
import { DAY } from '../time/duration.ts';
import { dateOf } from '../time/zone.ts';
import type { Job } from './manifest.ts';

/** A date of the year has met every weekday by then. */
const YEARS_TO_TRY = 12;

export const NO_OPEN_SLOT = 'its schedule has no slot on a day that its policy allows';

export type NeverRuns = (job: Job, policy: Policy, calendar: Calendar) => boolean;

/** Large manifests repeat a few schedules many times, so the function that it returns remembers its answers. */
export function neverRunsFrom(now: number): NeverRuns {
  const thisYear = new Date(now).getUTCFullYear();
  const answers = new Map<string, boolean>();
  return (job, policy, calendar) => {
    if (job.schedule.kind === 'manual' || (policy.mode === 'always' && !policy.days)) return false;
    const key = `${job.schedule.text} ${Boolean(job.move)} ${policy.mode} ${policy.days} ${calendar.name}`;
    const answer = answers.get(key) ?? !hasOpenDay(job, policy, calendar, thisYear);
    answers.set(key, answer);
    return answer;
  };
}

function hasOpenDay({ schedule, move }: Job, policy: Policy, calendar: Calendar, thisYear: number): boolean {
  // No holiday takes a slot of every month, and the holiday table is slow to load.
  const ignoresHolidays = schedule.months.length === 12 || move !== undefined;
  const known: Calendar = ignoresHolidays
    ? { ...calendar, country: 'none', files: [] }
    : { ...calendar, whenUnknown: 'project' };
  const years = schedule.years ?? Array.from({ length: YEARS_TO_TRY }, (_, index) => thisYear + index);
  for (const year of years) {
    for (let wall = Date.UTC(year, 0); wall < Date.UTC(year + 1, 0); wall += DAY) {
      // A slot that moves can reach any open day.
      if (!move && !firesOn(schedule, wall)) continue;
      if (!whyClosed(policy, known, dateOf(wall))) return true;
    }
  }
  return false;
}
