/**
 * Six fields may come from Spring, from NestJS or from Quartz. They are accepted where all that could have written
 * them agree, and are otherwise refused with what to write for each.
 */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { adviceForBoth, adviceForEither } from './both-days.ts';
import { formatWeekdayRule, isEveryDay, parseDayOfMonth, parseDayOfWeek, type System } from './day-fields.ts';
import type { DayRule } from './days.ts';
import type { Pattern } from './pattern.ts';
import { parseQuartz, parseTimesAndMonths } from './quartz.ts';

interface Reading {
  system: System;
  weekdays: DayRule;
}

export function parseSixFields(fields: string[]): Pattern {
  return fields.includes('?') ? parseWithMark(fields) : parseWithoutMark(fields);
}

/** NestJS has no `?`. Spring counts weekdays from Monday, and Quartz from Sunday. */
function parseWithMark(fields: string[]): Pattern {
  const [, , , day, , weekday = ''] = fields;
  if (day !== '?' || weekday === '?') return parseQuartz(fields);
  // A fault in another field comes first, so that what is suggested is valid.
  const pattern = parseQuartz(fields.with(5, '*'));
  const readings = readingsOf(weekday, ['Spring', 'Quartz']);
  // A digit after # or / is a count, and no weekday.
  const hasNumber = /(^|[,-])\d/.test(weekday);
  if (!hasNumber && doAgree(readings)) return { ...pattern, day: parseDayOfWeek(weekday, 'Quartz') };
  throw refusal(
    `in the day of week field, ${quote(weekday)} needs day names, since 1 is Monday in Spring and Sunday in Quartz`,
    readings,
    ({ weekdays }) => inNames(fields, weekdays),
  );
}

/** Quartz needs a `?`. Spring and NestJS agree that Sunday is 0 or 7. */
function parseWithoutMark(fields: string[]): Pattern {
  const [, , , day = '', , weekday = ''] = fields;
  const pattern = { ...parseTimesAndMonths(fields, 'spring'), years: undefined };
  const days = parseDayOfMonth(day, 'spring');
  const isOnlySpring = days.kind !== 'either' || /[L#]/i.test(weekday);
  const readings = readingsOf(weekday, isOnlySpring ? ['Spring'] : ['Spring', 'NestJS']);
  const [{ weekdays }] = readings as [Reading];

  if (doAgree(readings) && isEveryDay(days)) return { ...pattern, day: weekdays };
  if (doAgree(readings) && isEveryDay(weekdays)) return { ...pattern, day: days };
  const cause = isEveryDay(days)
    ? `in the day of week field, ${quote(weekday)} starts on Monday in Spring and on Sunday in NestJS`
    : 'both day fields are restricted: Spring fires on days that match both, and NestJS on days that match either';
  throw refusal(cause, readings, (reading) => {
    if (isEveryDay(days)) return inNames(fields, reading.weekdays);
    if (isEveryDay(reading.weekdays)) return `write "${fields.with(5, '*').join(' ')}"`;
    const advise = reading.system === 'Spring' ? adviceForBoth : adviceForEither;
    return advise(fields, days, reading.weekdays);
  });
}

/** Those of the systems that accept the field. If none does, it throws why the last does not. */
function readingsOf(weekday: string, systems: System[]): Reading[] {
  const readings: Reading[] = [];
  for (const system of systems) {
    try {
      readings.push({ system, weekdays: parseDayOfWeek(weekday, system) });
    } catch (error) {
      if (readings.length === 0 && system === systems.at(-1)) throw error;
    }
  }
  return readings;
}

function doAgree(readings: Reading[]): boolean {
  return new Set(readings.map(({ weekdays }) => formatWeekdayRule(weekdays))).size === 1;
}

function inNames(fields: string[], weekdays: DayRule): string {
  return `write "${fields.with(5, formatWeekdayRule(weekdays)).join(' ')}"`;
}

function refusal(cause: string, readings: Reading[], advise: (reading: Reading) => string): InputError {
  const advice = readings.map((reading) => `as in ${reading.system}, ${advise(reading)}`);
  return new InputError([cause, ...advice].join('; '));
}
