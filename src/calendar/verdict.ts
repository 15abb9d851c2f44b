import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { isDate, parseInstant } from '../time/moment.ts';
import { dateAt } from '../time/zone.ts';
import { type Blackout, intervalOf } from './blackout.ts';
import { type Calendar, type Holiday, holidayOn, yearOf } from './holidays.ts';
import { isWeekend, weekdayOf } from './weekdays.ts';

export const COUNTRY = 'KR';

export interface Verdict {
  date: string;
  country: typeof COUNTRY;
  timezone: string;
  is_workday: boolean;
  is_blackout: boolean;
  should_run: boolean;
  reason: 'blackout' | 'holiday' | 'weekend' | 'workday';
}

export type DayKind = { kind: 'holiday'; holiday: Holiday } | { kind: 'weekend' | 'workday' | 'unknown' };

export class UnknownYearError extends InputError {
  constructor(year: number) {
    super(
      `No holiday data cover ${year}. Run \`dispatch calendar sync\`, or update @hyunbinseo/holidays-kr.`,
      'date',
    );
  }
}

/** A Saturday is a weekend even in a year whose holidays are unknown. */
export function kindOfDay(calendar: Calendar, date: string): DayKind {
  const holiday = holidayOn(calendar, date);
  if (typeof holiday === 'object') return { kind: 'holiday', holiday };
  if (isWeekend(weekdayOf(date)) && !calendar.workdays.has(date)) return { kind: 'weekend' };
  return { kind: holiday === 'unknown' ? 'unknown' : 'workday' };
}

/** The verdict on a date, which any blackout that touches it stops, or on one instant of it. */
export function verdictOn(
  when: string,
  timezone: string,
  calendar: Calendar,
  blackouts: Blackout[],
): Verdict {
  const instant = parseInstant(when, timezone);
  const date = dateAt(instant, timezone);
  const { kind } = kindOfDay(calendar, date);
  if (kind === 'unknown' || holidayOn(calendar, date) === 'unknown') throw new UnknownYearError(yearOf(date));

  const end = isDate(when) ? intervalOf({ start: date, end: date, note: null }, timezone).until : instant + 1;
  const isBlackout = blackouts
    .map((blackout) => intervalOf(blackout, timezone))
    .some(({ from, until }) => from < end && instant < until);
  return {
    date,
    country: COUNTRY,
    timezone,
    is_workday: kind === 'workday',
    is_blackout: isBlackout,
    should_run: kind === 'workday' && !isBlackout,
    reason: isBlackout ? 'blackout' : kind,
  };
}

export function parseCountry(text: string): typeof COUNTRY {
  if (text.trim().toUpperCase() === COUNTRY) return COUNTRY;
  throw new InputError(`expected KR, the only country with a calendar, found ${quote(text)}`);
}
