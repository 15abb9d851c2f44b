/** The days of an iCalendar file. Whether a file is accepted never depends on the date, and no year of it throws. */
import { InputError } from '../errors/expected.ts';
import { DAY } from '../time/duration.ts';
import { dateOf } from '../time/zone.ts';
import type { CalendarFile, FileYear, HolidayYear } from './holidays.ts';
import { type AllDayEvent, allDayEventsOf, type Occurrence } from './ics-events.ts';
import { LAST_YEAR, yearAt } from './recurrence.ts';

const MAX_LISTED_DAYS = 50_000;

/** `zone` is for events whose times are in UTC, in a file that names no zone. */
export function parseIcs(text: string, zone: string): CalendarFile {
  const events = allDayEventsOf(text, zone);
  if (events.length === 0) throw new InputError('expected at least one all-day event, found none');
  const listed = events.flatMap((event) => event.listed);
  if (listed.reduce((sum, { days }) => sum + days, 0) > MAX_LISTED_DAYS)
    throw new InputError(`expected events that span at most ${MAX_LISTED_DAYS} days in all`);

  const years = new Map<number, FileYear>();
  const daysIn = (year: number) => {
    const days = years.get(year) ?? expandYear(events, year);
    years.set(year, days);
    return days;
  };
  return { span: spanOf(events), daysIn };
}

/** One endless rule among dated events, such as a founding day, does not make a file complete for ever. */
function spanOf(events: AllDayEvent[]): CalendarFile['span'] {
  const isEndless = ({ rules }: AllDayEvent) => rules.some(({ last }) => last === Infinity);
  if (events.some(isEndless) && events.every((event) => isEndless(event) || event.isReplacement)) return null;
  const starts = events
    .flatMap(({ listed, rules }) => [...listed.map(({ start }) => start), ...rules.map(({ last }) => last)])
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  return { first: dateOf(starts[0] ?? 0), last: dateOf(starts.at(-1) ?? 0) };
}

function expandYear(events: AllDayEvent[], year: number): FileYear {
  const from = Date.UTC(year, 0);
  const until = Date.UTC(year + 1, 0);
  const namesOf = (kind: AllDayEvent['kind']) => {
    const names = new Map<number, string>();
    for (const event of events.filter((each) => each.kind === kind)) {
      for (const { start, days } of occurrencesIn(event, year)) {
        const end = Math.min(start + days * DAY, until);
        for (let day = Math.max(start, from); day < end; day += DAY) {
          if (!names.has(day)) names.set(day, event.name);
        }
      }
    }
    return names;
  };
  const workdays = namesOf('workday');
  const daysOff: HolidayYear = {};
  for (const [day, name] of namesOf('day-off')) {
    if (!workdays.has(day)) daysOff[dateOf(day)] = name;
  }
  return { daysOff, workdays: [...workdays.keys()].map(dateOf) };
}

/** Those that have a day in the year. */
function occurrencesIn(event: AllDayEvent, year: number): Occurrence[] {
  const { days, rules, listed, excluded, excludingRules } = event;
  const years = (days > 1 ? [year - 1, year] : [year]).filter((each) => each <= LAST_YEAR);
  const recurring = rules.flatMap((rule) => years.flatMap(rule.startsIn)).map((start) => ({ start, days }));
  return [...listed, ...recurring].filter(
    ({ start, days }) =>
      start < Date.UTC(year + 1, 0) &&
      start + days * DAY > Date.UTC(year, 0) &&
      !excluded.has(start) &&
      !excludingRules.some((rule) => rule.startsIn(yearAt(start)).includes(start)),
  );
}
