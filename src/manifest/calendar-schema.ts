/** A calendar, and a job's use of one, as they are typed. */
import * as z from 'zod/mini';
import { MAX_CLOSED_DAYS, ROLLS } from '../calendar/roll.ts';
import { parseWeekdays } from '../calendar/weekdays.ts';
import { parseCountry } from '../calendar/workday.ts';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY } from '../time/duration.ts';
import { parseDate } from '../time/moment.ts';
import { choice, expecting, integer, list, map, matching, maybe, parsed, refined, text } from './values.ts';

export interface DateRange {
  first: string;
  days: number;
}

const dates = parsed('a date, or a range such as 2027-07-26..2027-07-30', parseDates);

export const calendarSchema = map({
  country: maybe(parsed('KR or none', parseCountry)),
  weekend: maybe(refined(list(text(64)), (days) => (days.length === 0 ? [] : parseWeekdays(days)))),
  holidays: maybe(list(map({ date: dates, name: maybe(text(200)) }))),
  workdays: maybe(list(dates)),
  ics: maybe(list(text(4000)).check(z.maxLength(32, expecting('at most 32 files')))),
  when_unknown: maybe(choice('project', 'run', 'skip')),
});

export const calendarsSchema = z.record(
  z.string(),
  maybe(calendarSchema),
  expecting('a map of calendars by name'),
);

/** The keys of `schedule_policy` that pick a calendar and move slots on it. */
export const moveKeys = {
  calendar: maybe(matching(/\S/, 'the name of one of `calendars`')),
  roll: maybe(choice('none', ...ROLLS)),
  offset: maybe(integer(-31, 31)),
};

export type TypedCalendar = z.output<typeof calendarSchema>;

/** `DATE`, or `FIRST..LAST` with both included. */
function parseDates(typed: string): DateRange {
  const [first = '', last = first, ...rest] = typed.split('..').map(parseDate);
  const days = (Date.parse(last) - Date.parse(first)) / DAY + 1;
  if (rest.length === 0 && days >= 1 && days < MAX_CLOSED_DAYS) return { first, days };
  throw new InputError(`expected FIRST..LAST, in order and under a year apart, found ${quote(typed)}`);
}
