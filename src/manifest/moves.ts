/** What is wrong with the way a job uses its calendar, and what is worth a note. */
import { type Calendar, findCalendar } from '../calendar/holidays.ts';
import { whyClosed } from '../calendar/open-day.ts';
import { WEEKDAYS } from '../calendar/weekdays.ts';
import { messageOf } from '../errors/cause.ts';
import { slotsAfter } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import { dateAt } from '../time/zone.ts';
import type { Job, Manifest } from './manifest.ts';
import type { TypedManifest } from './schema.ts';
import type { Issue } from './values.ts';

export function* checkMoves(typed: TypedManifest, { jobs, calendars }: Manifest): Generator<Issue> {
  const defaults = typed.defaults?.schedule_policy;
  for (const [index, job] of jobs.entries()) {
    const own = typed.jobs[index]?.schedule_policy;
    const issueAt = (key: 'calendar' | 'roll' | 'offset' | 'country', message: string) => ({
      path: [...(own?.[key] == null ? ['defaults'] : ['jobs', index]), 'schedule_policy', key],
      message: `${job.name}: ${message}`,
    });
    // A job's own `roll: none` also sets aside an offset from the defaults.
    const offset = own?.roll === 'none' ? own.offset : (own?.offset ?? defaults?.offset);
    if (offset && !job.move) {
      yield issueAt(
        'offset',
        'an offset counts from an open day, so add `roll: following` or `roll: preceding`',
      );
    }
    const { seconds, minutes, hours } = job.schedule;
    const times = seconds.length * minutes.length * hours.length;
    if (job.move && times > 1) {
      const fix = 'write one job for each time of day, or `roll: none`';
      yield issueAt(
        'roll',
        `a roll needs a schedule that fires at most once a day, found ${times} times; ${fix}`,
      );
    }
    try {
      const calendar = findCalendar(calendars, job.calendar);
      const country = own?.country ?? defaults?.country ?? calendar.country;
      if (country !== calendar.country) {
        yield issueAt('country', `its calendar has \`country: ${calendar.country}\`; say it there alone`);
      }
      if (job.move && !hasOpenDay(job, calendar)) {
        yield issueAt(
          'roll',
          'its `days` are all on the weekend, so none is open; add a day, or `mode: always`',
        );
      }
    } catch (error) {
      yield issueAt('calendar', messageOf(error));
    }
  }
}

function hasOpenDay({ policy: { mode, days } }: Job, { weekend, workdays }: Calendar): boolean {
  return mode === 'always' || workdays.size > 0 || (days ?? WEEKDAYS).some((day) => !weekend.includes(day));
}

/** A note for each job that fires at most weekly, has no `roll`, and will lose a slot to a closed day. */
export function* notesOnLostSlots({ jobs, calendars }: Manifest, now: number): Generator<Issue> {
  // Large manifests repeat a few schedules many times.
  const known = new Map<string, string[]>();
  for (const [index, job] of jobs.entries()) {
    if (job.namesRoll || !job.enabled) continue;
    const key = `${job.schedule.text} ${job.timezone}`;
    const dates = known.get(key) ?? weeklyDates(job, now);
    known.set(key, dates);
    const calendar = findCalendar(calendars, job.calendar);
    const lost = dates.filter((date) => whyClosed(job.policy, calendar, date));
    if (lost.length === 0) continue;
    const loss = `loses ${lost.length} of its ${dates.length} slots in the next 12 months to closed days, first on ${lost[0]}`;
    const fix =
      'add `roll: following` to its schedule_policy to run them on the next open day, `roll: preceding` for the one before, or `roll: none` to skip them';
    yield { path: ['jobs', index, 'schedule'], message: `${job.name}: ${loss}; ${fix}` };
  }
}

/** The dates of the next 12 months' slots, or none if two are less than a week apart. */
function weeklyDates(job: Job, now: number): string[] {
  const dates: string[] = [];
  for (const slot of slotsAfter(job, now, now + 365 * DAY)) {
    const date = dateAt(slot, job.timezone);
    if (Date.parse(date) - Date.parse(dates.at(-1) ?? '') < 7 * DAY) return [];
    dates.push(date);
  }
  return dates;
}
