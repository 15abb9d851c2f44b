/** What a pass says once, however many of its jobs it concerns. */

import { adviceOn, yearOf } from '../calendar/holidays.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Progress } from '../plan/cursor.ts';
import type { Decision } from '../plan/decide.ts';
import { calendarOf, lacksCalendar, type Rules } from '../plan/rules.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { type Pass, reportEvent } from './lane.ts';

export async function warnOfClock(pass: Pass, planned: { start: Progress }[]): Promise<void> {
  const ahead = planned.flatMap(({ start }) => start.reset?.from ?? []);
  if (ahead.length === 0) return;
  const where = formatInstant(Math.max(...ahead), pass.settings.site.timezone);
  const message = `${ahead.length} cursors stood ahead of the clock, up to ${where}, and were reset. Check the clock.`;
  await reportEvent(pass, 'cursor-reset', message);
}

export async function warnOfUnknownYear(
  pass: Pass,
  planned: { job: Job; decision: Decision }[],
  rules: Rules,
) {
  for (const { job, decision } of planned) {
    const date =
      decision.kind === 'run' || decision.kind === 'skip'
        ? dateAt(decision.slot.due, job.timezone)
        : undefined;
    if (!date || !lacksCalendar(job, date, rules)) continue;
    const calendar = calendarOf(job, rules);
    const fate = calendar.whenUnknown === 'skip' ? 'skip' : 'run';
    const message = `No holiday data cover ${yearOf(date)}, so workday jobs follow when_unknown: ${fate}. ${adviceOn(calendar)}`;
    return reportEvent(pass, 'calendar-unknown', message);
  }
}
