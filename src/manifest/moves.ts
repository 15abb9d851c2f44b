/** What is wrong with the way a job uses its calendar. */
import { type Calendar, findCalendar } from '../calendar/holidays.ts';
import { WEEKDAYS } from '../calendar/weekdays.ts';
import { messageOf } from '../errors/cause.ts';
import { type Job, type Manifest, typedPolicyOf } from './manifest.ts';
import type { TypedJob, TypedManifest } from './schema.ts';
import type { Issue } from './values.ts';

export function* checkMoves(typed: TypedManifest, { jobs, calendars }: Manifest): Generator<Issue> {
  for (const [index, job] of jobs.entries()) {
    const typedJob = typed.jobs[index] as TypedJob;
    const own = typedJob.schedule_policy;
    const { offset, country } = typedPolicyOf(typedJob, typed);
    const issueAt = (key: 'calendar' | 'roll' | 'offset' | 'country', message: string) => ({
      path: [...(own?.[key] == null ? ['defaults'] : ['jobs', index]), 'schedule_policy', key],
      message: `${job.name}: ${message}`,
    });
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
      if (country && country !== calendar.country) {
        yield issueAt('country', `its calendar has \`country: ${calendar.country}\`; say it there alone`);
      }
      if (job.namesRoll && job.move && !hasOpenDay(job, calendar)) {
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

function hasOpenDay({ policy: { mode, days } }: Job, { weekend, workdays, files }: Calendar): boolean {
  const mayListWorkdays = workdays.size > 0 || files.length > 0;
  return mode === 'always' || mayListWorkdays || (days ?? WEEKDAYS).some((day) => !weekend.includes(day));
}
