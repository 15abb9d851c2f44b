/** The days off of an iCalendar file: its all-day events, with their recurrences. */
import type ICAL from 'ical.js';
import { InputError } from '../errors/expected.ts';
import { addDays } from '../time/zone.ts';
import { type CalendarFile, type HolidayYear, yearOf } from './holidays.ts';
import { type AllDayEvent, allDayEventsOf } from './ics-events.ts';

const MAX_STEPS = 50_000;
const LAST_YEAR = 2199;

/** Events are expanded up to `checkedYear` at once, so that a fault shows now, and further when a year is asked for. */
export function parseIcs(text: string, checkedYear: number): CalendarFile {
  const events = allDayEventsOf(text);
  if (events.length === 0) throw new InputError('expected at least one all-day event, found none');

  let stepsLeft = MAX_STEPS;
  const step = () => {
    if (stepsLeft-- === 0) throw new InputError(`expected events that span at most ${MAX_STEPS} days in all`);
  };
  const series = events.flatMap((event) =>
    [event.listed.values(), ...event.rules.map((rule) => startsOf(event, rule, step))].map((starts) => ({
      event,
      starts,
      next: starts.next().value,
    })),
  );
  const years: Record<number, HolidayYear> = {};
  const add = ({ name, days, excluded }: AllDayEvent, start: string) => {
    for (let day = 0; day < days && !excluded.has(start); day++) {
      step();
      const date = addDays(start, day);
      years[yearOf(date)] ??= {};
      (years[yearOf(date)] as HolidayYear)[date] ??= name;
    }
  };
  let expandedUpTo = 0;
  const daysOff = (year: number) => {
    if (year > expandedUpTo) {
      for (const each of series) {
        while (each.next && yearOf(each.next) <= year) {
          add(each.event, each.next);
          each.next = each.starts.next().value;
        }
      }
      expandedUpTo = year;
    }
    return years[year] ?? {};
  };
  daysOff(checkedYear);
  stepsLeft = Infinity;

  const starts = events.flatMap(({ listed }) => listed.map(yearOf)).sort((a, b) => a - b);
  return { years: { first: starts[0] ?? 0, last: starts.at(-1) ?? 0 }, daysOff };
}

function* startsOf({ start }: AllDayEvent, rule: ICAL.Recur, step: () => void): Generator<string, undefined> {
  if (!['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'].includes(rule.freq)) {
    throw new InputError(`expected a rule that recurs daily to yearly, found FREQ=${rule.freq}`);
  }
  // ical.js counts the dates that are dropped below, so the count is kept here.
  let left = rule.count ?? Infinity;
  rule.count = null;
  const iterator = rule.iterator(start);
  // ical.js would search for ever for a date that never comes.
  const fits = iterator.check_contracting_rules.bind(iterator);
  iterator.check_contracting_rules = () => {
    if (fits() || iterator.last.year > LAST_YEAR) return true;
    step();
    return false;
  };
  for (let time = iterator.next(); time && time.year <= LAST_YEAR && left > 0; time = iterator.next()) {
    if (hasOverflowed(time, start, rule)) continue;
    left--;
    yield time.toString().slice(0, 10);
  }
}

/** ical.js turns a yearly 29 February into 1 March in a common year. The standard leaves that year out. */
function hasOverflowed(time: ICAL.Time, start: ICAL.Time, { freq, parts }: ICAL.Recur): boolean {
  if (freq !== 'YEARLY' || parts.BYDAY || parts.BYYEARDAY || parts.BYWEEKNO) return false;
  return !(parts.BYMONTHDAY ?? [start.day]).some((day) => day < 0 || day === time.day);
}
