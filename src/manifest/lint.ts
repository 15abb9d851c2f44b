import { type Calendar, DEFAULT_CALENDAR, findCalendar } from '../calendar/holidays.ts';
import { whyClosed } from '../calendar/open-day.ts';
import { lintSchedule } from '../schedule/lint.ts';
import { nextSlot } from '../schedule/slots.ts';
import { addDays, dateAt, startOfDate } from '../time/zone.ts';
import type { Job, Manifest } from './manifest.ts';
import type { Issue } from './values.ts';

/** Enough days with a slot for any schedule to have met each weekday that it can. */
const DAYS_TO_TRY = 60;

/** What is legal in a manifest but rarely meant. */
export function lintManifest(manifest: Manifest, now: number): Issue[] {
  if (manifest.jobs.length === 0) return [{ path: ['jobs'], message: 'there are no jobs' }];
  return manifest.jobs.flatMap((job, index) =>
    lintJob(job, manifest, now).map((message) => ({
      path: ['jobs', index, 'schedule'],
      message: `${job.name}: ${message}`,
    })),
  );
}

function lintJob(job: Job, manifest: Manifest, now: number): string[] {
  const warnings = lintSchedule(job.schedule);
  if (nextSlot(job, now) === undefined) {
    warnings.push('its last slot has passed, so it will not fire again');
  } else if (!job.move && !policyEverAllows(job, manifest, now)) {
    warnings.push('its policy rules out every day on which it fires; check schedule_policy.mode and days');
  }
  return warnings;
}

function policyEverAllows(job: Job, { calendars }: Manifest, now: number): boolean {
  // Holidays come and go, so only the shape of the week counts.
  const { weekend, workdays } = findCalendar(calendars, job.calendar);
  const week: Calendar = { ...DEFAULT_CALENDAR, country: 'none', weekend, workdays };
  let slot = nextSlot(job, now);
  for (let tried = 0; slot !== undefined && tried < DAYS_TO_TRY; tried++) {
    const date = dateAt(slot, job.timezone);
    if (!whyClosed(job.policy, week, date)) return true;
    slot = nextSlot(job, startOfDate(addDays(date, 1), job.timezone) - 1);
  }
  return false;
}
