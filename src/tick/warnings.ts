/** What a round says once, however many of its jobs it concerns. */
import { adviceOn, yearOf } from '../calendar/holidays.ts';
import { counting } from '../errors/counting.ts';
import { calendarOf, lacksCalendar } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import { startOf } from '../plan/start.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { type Round, reportEvent } from './lane.ts';

export async function warnOfClock(round: Round, situations: Situation[]): Promise<void> {
  const ahead = situations.flatMap((each) => startOf(each).wasAheadAt ?? []);
  if (ahead.length === 0) return;
  const latest = formatInstant(Math.max(...ahead), round.settings.site.timezone);
  const message = `The clock has gone back from ${latest}, so the cursors of ${counting(ahead.length, 'job')} were reset. Check the clock.`;
  await reportEvent(round, 'cursor-reset', message);
}

export async function warnOfUnknownYear(round: Round, situations: Situation[]): Promise<void> {
  for (const { job, rules, now } of situations) {
    const date = dateAt(now, job.timezone);
    if (!job.enabled || !lacksCalendar(job, date, rules)) continue;
    const calendar = calendarOf(job, rules);
    const fate = calendar.whenUnknown === 'skip' ? 'skip' : 'run';
    const message = `No holiday data cover ${yearOf(date)}, so workday jobs follow when_unknown: ${fate}. ${adviceOn(calendar)}`;
    return reportEvent(round, 'calendar-unknown', message);
  }
}
