/**
 * A recurrence rule of an all-day event. rrule-temporal expands it, and the tests compare that with python-dateutil.
 * Whatever can refuse a rule happens as it is read, and never depends on today's date.
 */
import { createRequire } from 'node:module';
import type * as Library from 'rrule-temporal';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY } from '../time/duration.ts';
import { dateOf } from '../time/zone.ts';
import { dayNamedBy, parseTime } from './ics-times.ts';
import { DAY_NAMES, parseParts, type RuleParts } from './rule-parts.ts';

export interface Recurrence {
  /** The wall times at which its occurrences start. It never throws. */
  startsIn(year: number): number[];
  /** The start of its last occurrence, or Infinity if it has no end. */
  last: number;
}

/** How much more work reading a file may take. Work is counted and not timed, so that a slow host decides alike. */
export interface Budget {
  left: number;
}

/** The starts in a year, in order. */
type Expand = (year: number) => number[];

export const LAST_YEAR = 2199;

/** In years of a plain yearly rule, each of which takes under a millisecond. */
const MAX_WORK = 1500;
/** Every date meets every weekday within this, also across 2100. */
const LONGEST_CYCLE = 40;

export function newBudget(): Budget {
  return { left: MAX_WORK };
}

export function readRecurrence(
  text: string,
  start: number,
  zone: string | undefined,
  budget: Budget,
): Recurrence {
  const { COUNT, UNTIL, ...parts } = parseParts(text);
  const until = UNTIL ? dayNamedBy(parseTime(UNTIL, 'UNTIL'), zone) : Infinity;
  const expand = expanding(parts, start);
  const firstYear = yearAt(start);
  const lastYear = Math.min(LAST_YEAR, UNTIL ? yearAt(until) : Infinity);
  const search = (year: number) => {
    const starts = expand(year);
    budget.left -= workOf(parts, starts.length);
    if (budget.left < 0)
      throw new InputError('the file has too many rules to expand; export only the calendar of days off');
    return starts.filter((each) => each <= until);
  };
  const ending = (last: number): Recurrence => ({
    last,
    startsIn: (year) =>
      year < firstYear || Date.UTC(year, 0) > last ? [] : expand(year).filter((each) => each <= last),
  });

  let found: number[] = [];
  for (let year = firstYear; year <= lastYear && found.length < Number(COUNT ?? 1); year++) {
    if (found.length === 0 && year > firstYear + LONGEST_CYCLE)
      throw new InputError(`the rule ${quote(text)} gives no date in ${LONGEST_CYCLE} years`);
    found = found.concat(search(year));
  }
  if (COUNT || found.length === 0) return ending(found.slice(0, Number(COUNT)).at(-1) ?? start - 1);
  if (!UNTIL) return ending(Infinity);
  for (let year = lastYear; ; year--) {
    const last = search(year).at(-1);
    if (last !== undefined) return ending(last);
  }
}

export function yearAt(wall: number): number {
  return new Date(wall).getUTCFullYear();
}

/** The starts of a rule without an end. Each year is expanded once. */
function expanding(parts: RuleParts, start: number): Expand {
  const expand = parts.BYWEEKNO ? byWeekNumber(parts, start) : byLibrary(parts, start);
  const known = new Map<number, number[]>();
  return (year) => {
    const starts = known.get(year) ?? expand(year);
    known.set(year, starts);
    return starts;
  };
}

function byLibrary(parts: RuleParts, start: number): Expand {
  const { RRuleTemporal } = loadLibrary();
  const rule = Object.entries(parts).map(([name, value]) => `${name}=${value}`);
  const series = new RRuleTemporal({
    rruleString: `DTSTART;VALUE=DATE:${dateOf(start).replaceAll('-', '')}\nRRULE:${rule.join(';')}`,
    tzid: 'UTC',
  });
  return (year) =>
    series
      .between(new Date(Date.UTC(year, 0, 1)), new Date(Date.UTC(year, 11, 31)), true)
      .map(({ epochMilliseconds }) => epochMilliseconds);
}

/**
 * With week numbers the library differs from dateutil: it takes one day of a week that has no BYDAY, and it counts
 * the days of a week that crosses the new year to one year. So it applies only the other parts.
 */
function byWeekNumber(rule: RuleParts, start: number): Expand {
  const { BYWEEKNO = '', BYSETPOS, INTERVAL = '1', WKST = 'MO', ...parts } = rule;
  const firstYear = yearAt(start);
  const daysIn = byLibrary({ BYDAY: DAY_NAMES.join(','), ...parts }, Date.UTC(firstYear, 0));
  const weeks = BYWEEKNO.split(',').map(Number);
  const positions = BYSETPOS?.split(',').map(Number);
  return (year) => {
    if ((year - firstYear) % Number(INTERVAL) !== 0) return [];
    const days = daysIn(year).filter((day) => weekNumbersOf(day, WKST).some((week) => weeks.includes(week)));
    const isPicked = (index: number) =>
      !positions || positions.includes(index + 1) || positions.includes(index - days.length);
    return days.filter((day, index) => day >= start && isPicked(index));
  };
}

/** Counted from the start of the year and from its end. A week belongs to the year of its fourth day. */
function weekNumbersOf(day: number, firstDayName: string): number[] {
  const daysIntoWeek = (new Date(day).getUTCDay() - DAY_NAMES.indexOf(firstDayName) + 7) % 7;
  const fourth = day + (3 - daysIntoWeek) * DAY;
  const year = yearAt(fourth);
  return [
    Math.floor((fourth - Date.UTC(year, 0)) / (7 * DAY)) + 1,
    Math.floor((fourth - Date.UTC(year + 1, 0)) / (7 * DAY)),
  ];
}

/** What a year of the rule has cost the library, measured against a year of a plain yearly rule. */
function workOf({ FREQ, BYWEEKNO, BYYEARDAY }: RuleParts, starts: number): number {
  const base = FREQ === 'YEARLY' && !BYWEEKNO ? 1 : 10;
  return base + (BYYEARDAY?.split(',').length ?? 0) + Math.floor(starts / 10);
}

/** The configuration is read synchronously, so `import()` will not do. The bundle's `require` loads a chunk. */
function loadLibrary(): typeof Library {
  return typeof require === 'function'
    ? require('rrule-temporal')
    : createRequire(import.meta.url)('rrule-temporal');
}
