/** Six or seven fields. The tests compare the slots with those of Quartz 2. */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import type { DayRule } from './days.ts';
import { FIELDS, fieldError, parseField, parseValue } from './fields.ts';
import type { Pattern } from './pattern.ts';

/** `0/5` and `/5` are how Quartz spells a stepped wildcard. */
const WILDCARD = /^(\*|0*\/)/;

export function parseQuartz(fields: string[]): Pattern {
  const [second = '', minute = '', hour = '', day = '', month = '', weekday = '', year = '*'] = fields;
  if ((day === '?') === (weekday === '?')) {
    throw new InputError(
      'with 6 or 7 fields (Quartz, seconds first) exactly one of day of month and day of week must be ?, ' +
        `as in "0 0 12 * * ?"; found ${quote(fields.join(' '))}`,
    );
  }
  return {
    seconds: parseField(second, FIELDS.second, 'quartz'),
    minutes: parseField(minute, FIELDS.minute, 'quartz'),
    hours: parseField(hour, FIELDS.hour, 'quartz'),
    months: parseField(month, FIELDS.month, 'quartz'),
    years: year === '*' ? undefined : parseField(year, FIELDS.year, 'quartz'),
    day: day === '?' ? parseDayOfWeek(weekday.toUpperCase()) : parseDayOfMonth(day.toUpperCase()),
    timing: WILDCARD.test(minute) || WILDCARD.test(hour) ? 'wildcard' : 'fixed',
  };
}

function parseDayOfMonth(text: string): DayRule {
  if (!/[LW]/.test(text)) {
    return { kind: 'either', days: parseField(text, FIELDS.day, 'quartz'), weekdays: [] };
  }
  const [, day] = /^(\d+)W$/.exec(text) ?? [];
  if (day) return { kind: 'nearest-weekday', day: parseValue(day, FIELDS.day) };
  const [last, offset = '0', weekday] = /^L(?:-(\d+))?(W)?$/.exec(text) ?? [];
  if (!last || Number(offset) > 30) {
    throw fieldError(FIELDS.day, `expected L, L-1 to L-30, LW or 15W on its own, found ${quote(text)}`);
  }
  return { kind: weekday ? 'nearest-weekday' : 'day', day: -Number(offset) };
}

function parseDayOfWeek(text: string): DayRule {
  const field = FIELDS.quartzWeekday;
  // On its own, L is the last day of the week.
  if (text === 'L') return { kind: 'either', days: [], weekdays: [6] };
  if (!/[L#]/.test(text)) {
    return { kind: 'either', days: [], weekdays: parseField(text, field, 'quartz').map((day) => day - 1) };
  }
  const [, weekday, nth] = /^(\w+)(?:L|#([1-5]))$/.exec(text) ?? [];
  if (!weekday) throw fieldError(field, `expected 6L, or 6#1 to 6#5, on its own, found ${quote(text)}`);
  return { kind: 'nth-weekday', weekday: parseValue(weekday, field) - 1, nth: nth ? Number(nth) : 'last' };
}
