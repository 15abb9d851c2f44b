/** The one answer to "is this day open for this job?". */
import { type Calendar, yearOf } from './holidays.ts';
import { type Weekday, weekdayOf } from './weekdays.ts';
import { kindOfDay } from './workday.ts';

export type Mode = 'workday' | 'always';

export interface Policy {
  mode: Mode;
  /** Null when no day of the week is ruled out. */
  days: Weekday[] | null;
}

export interface Closure {
  reason: 'holiday' | 'weekend' | 'calendar-unknown' | 'off-day';
  cause: string;
}

/** Undefined on an open day. The calendar outranks `days`. */
export function whyClosed({ mode, days }: Policy, calendar: Calendar, date: string): Closure | undefined {
  const closure = mode === 'workday' ? whyNoWorkday(calendar, date) : undefined;
  if (closure || !days || days.includes(weekdayOf(date))) return closure;
  return { reason: 'off-day', cause: `the job runs only on ${days.join(', ')}` };
}

function whyNoWorkday(calendar: Calendar, date: string): Closure | undefined {
  const day = kindOfDay(calendar, date);
  if (day.kind === 'holiday') {
    return { reason: 'holiday', cause: `${date} is ${day.holiday.name} (${day.holiday.source} calendar)` };
  }
  if (day.kind === 'weekend') return { reason: 'weekend', cause: `${date} is on a weekend` };
  if (day.kind === 'unknown' && calendar.whenUnknown === 'skip') {
    return { reason: 'calendar-unknown', cause: `no holiday data cover ${yearOf(date)}` };
  }
  return undefined;
}
