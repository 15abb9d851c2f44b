/** The two day fields of a schedule that starts with seconds, which may have `L`, `W` and `#`. */
import { quote } from '../errors/quote.ts';
import type { DayRule } from './days.ts';
import { type Dialect, FIELDS, fieldError, formatWeekdays, parseField, parseValue } from './fields.ts';

export type System = 'Spring' | 'NestJS' | 'Quartz';

/** What one day field says, where the other says nothing. */
export function parseDayOfMonth(typed: string, dialect: Dialect): DayRule {
  const text = typed.toUpperCase();
  if (!/[LW]/.test(text)) {
    return { kind: 'either', days: parseField(text, FIELDS.day, dialect), weekdays: [] };
  }
  const [, day] = /^(\d+)W$/.exec(text) ?? [];
  if (day) return { kind: 'nearest-weekday', day: parseValue(day, FIELDS.day) };
  const [last, offset = '0', weekday] = /^L(?:-(\d+))?(W)?$/.exec(text) ?? [];
  if (!last || Number(offset) > 30) {
    throw fieldError(FIELDS.day, `expected L, L-1 to L-30, LW or 15W on its own, found ${quote(text)}`);
  }
  return { kind: weekday ? 'nearest-weekday' : 'day', day: -Number(offset) };
}

export function parseDayOfWeek(typed: string, system: System): DayRule {
  const text = typed.toUpperCase();
  const field = system === 'Quartz' ? FIELDS.quartzWeekday : FIELDS.crontabWeekday;
  const fromSunday = (value: number) => (value - field.min) % 7;
  // On its own, Quartz's L is the last day of the week.
  if (text === 'L' && system === 'Quartz') return { kind: 'either', days: [], weekdays: [6] };
  if (!/[L#]/.test(text)) {
    const list = system === 'Spring' ? asSpringCounts(text) : text;
    const values = parseField(list, field, system === 'Quartz' ? 'quartz' : 'spring').map(fromSunday);
    return { kind: 'either', days: [], weekdays: [...new Set(values)].sort() };
  }
  const [, weekday, nth] = /^(\w+)(?:L|#([1-5]))$/.exec(text) ?? [];
  if (!weekday) {
    throw fieldError(field, `expected FRIL, or FRI#1 to FRI#5, on its own, found ${quote(text)}`);
  }
  return {
    kind: 'nth-weekday',
    weekday: fromSunday(parseValue(weekday, field)),
    nth: nth ? Number(nth) : 'last',
  };
}

/** A rule that `parseDayOfWeek` gave, in names. */
export function formatWeekdayRule(rule: DayRule): string {
  if (rule.kind !== 'nth-weekday') return formatWeekdays('weekdays' in rule ? rule.weekdays : []);
  return formatWeekdays([rule.weekday]) + (rule.nth === 'last' ? 'L' : `#${rule.nth}`);
}

export function isEveryDay(rule: DayRule): boolean {
  return rule.kind === 'either' && (rule.days.length === 31 || rule.weekdays.length === 7);
}

/** Spring's week runs from Monday to Sunday, which is 7, except where Sunday starts a range. */
function asSpringCounts(list: string): string {
  return list
    .replaceAll('*', '1-7')
    .replace(/\bSUN\b/g, '7')
    .replace(/\b7-(?!7)/g, '0-');
}
