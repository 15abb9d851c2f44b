/** Quartz's six or seven fields. The tests compare the slots with those of Quartz 2. */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { formatWeekdayRule, parseDayOfMonth, parseDayOfWeek } from './day-fields.ts';
import { type Dialect, FIELDS, parseField } from './fields.ts';
import type { Pattern } from './pattern.ts';

/** `0/5` and `/5` are how Quartz spells a stepped wildcard. */
const WILDCARD = /^(\*|0*\/)/;

export function parseQuartz(fields: string[]): Pattern {
  const [, , , day = '', , weekday = '', year = '*'] = fields;
  if ((day === '?') === (weekday === '?')) {
    throw new InputError(
      `in Quartz's form exactly one of day of month and day of week must be ?${adviceOnMark(fields)}`,
    );
  }
  return {
    ...parseTimesAndMonths(fields, 'quartz'),
    years: year === '*' ? undefined : parseField(year, FIELDS.year, 'quartz'),
    day: day === '?' ? parseDayOfWeek(weekday, 'Quartz') : parseDayOfMonth(day, 'quartz'),
  };
}

/** What every schedule that starts with seconds has in common. */
export function parseTimesAndMonths(fields: string[], dialect: Dialect): Omit<Pattern, 'day' | 'years'> {
  const [second = '', minute = '', hour = '', , month = ''] = fields;
  return {
    seconds: parseField(second, FIELDS.second, dialect),
    minutes: parseField(minute, FIELDS.minute, dialect),
    hours: parseField(hour, FIELDS.hour, dialect),
    months: parseField(month, FIELDS.month, dialect),
    timing: WILDCARD.test(minute) || WILDCARD.test(hour) ? 'wildcard' : 'fixed',
  };
}

function adviceOnMark(fields: string[]): string {
  const [, , , day = '', , weekday = ''] = fields;
  const write = (marked: string[]) => `; write "${marked.join(' ')}"`;
  if (day === '?') return write(fields.with(3, '*'));
  if (weekday === '*') return write(fields.with(5, '?'));
  if (day !== '*') return `, found ${quote(day)} and ${quote(weekday)}`;
  // In names, so that whoever counted from Monday sees what the numbers mean here.
  return write(fields.with(3, '?').with(5, formatWeekdayRule(parseDayOfWeek(weekday, 'Quartz'))));
}
