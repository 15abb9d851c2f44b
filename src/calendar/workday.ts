import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { isDate, parseInstant } from '../time/moment.ts';
import { dateAt } from '../time/zone.ts';
import { type Blackout, intervalOf } from './blackout.ts';
import {
  adviceOn,
  type Calendar,
  coverageOf,
  type Holiday,
  holidayOn,
  isListedWorkday,
  yearOf,
} from './holidays.ts';
import { weekdayOf } from './weekdays.ts';

export interface WorkdayCheck {
  date: string;
  country: Calendar['country'];
  timezone: string;
  is_workday: boolean;
  is_blackout: boolean;
  should_run: boolean;
  reason: 'blackout' | 'holiday' | 'weekend' | 'workday';
}

export type DayKind = { kind: 'holiday'; holiday: Holiday } | { kind: 'weekend' | 'workday' | 'unknown' };

export class UnknownYearError extends InputError {
  constructor(calendar: Calendar, year: number) {
    super(`No holiday data cover ${year}. ${adviceOn(calendar)}`, 'date');
  }
}

/** A Saturday is a weekend even in a year whose holidays are unknown. */
export function kindOfDay(calendar: Calendar, date: string): DayKind {
  const holiday = holidayOn(calendar, date);
  if (typeof holiday === 'object') return { kind: 'holiday', holiday };
  if (calendar.weekend.includes(weekdayOf(date)) && !isListedWorkday(calendar, date))
    return { kind: 'weekend' };
  return { kind: holiday === 'unknown' ? 'unknown' : 'workday' };
}

/** Whether only the projected holidays decide if this date is a workday. */
export function isProjected(calendar: Calendar, date: string): boolean {
  if (coverageOf(calendar, yearOf(date)) !== 'projected' || calendar.workdays.has(date)) return false;
  const day = kindOfDay(calendar, date);
  return day.kind === 'workday' || (day.kind === 'holiday' && day.holiday.source === 'projected');
}

/** `when` is a date or an instant. A date counts as blacked out if a blackout covers any part of it. */
export function checkWorkday(
  when: string,
  timezone: string,
  calendar: Calendar,
  blackouts: Blackout[],
): WorkdayCheck {
  const instant = parseInstant(when, timezone);
  const date = dateAt(instant, timezone);
  const { kind } = kindOfDay(calendar, date);
  if (kind === 'unknown' || holidayOn(calendar, date) === 'unknown')
    throw new UnknownYearError(calendar, yearOf(date));

  const end = isDate(when) ? intervalOf({ start: date, end: date, note: null }, timezone).until : instant + 1;
  const isBlackout = blackouts
    .map((blackout) => intervalOf(blackout, timezone))
    .some(({ from, until }) => from < end && instant < until);
  return {
    date,
    country: calendar.country,
    timezone,
    is_workday: kind === 'workday',
    is_blackout: isBlackout,
    should_run: kind === 'workday' && !isBlackout,
    reason: isBlackout ? 'blackout' : kind,
  };
}

export function parseCountry(text: string): Calendar['country'] {
  const country = (['KR', 'none'] as const).find((each) => each.toLowerCase() === text.trim().toLowerCase());
  if (country) return country;
  const fix = 'for another country, give a calendar `country: none` and its holidays as `ics: [FILE]`';
  throw new InputError(`expected KR or none, found ${quote(text)}; ${fix}`);
}
