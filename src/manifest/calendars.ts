/** Turns the calendars as typed into whole ones, with their files read. */
import { dirname, resolve } from 'node:path';
import { type Calendar, DEFAULT_CALENDAR } from '../calendar/holidays.ts';
import { WEEKDAYS } from '../calendar/weekdays.ts';
import { codeOf, messageOf } from '../errors/cause.ts';
import { quote } from '../errors/quote.ts';
import { addDays } from '../time/zone.ts';
import type { CalendarFiles } from './calendar-file.ts';
import type { DateRange, TypedCalendar } from './calendar-schema.ts';
import { NAME, type TypedManifest } from './schema.ts';
import type { Issue, Path } from './values.ts';

const MAX_LISTED_DAYS = 100_000;

/** The default calendar comes first. */
export function completeCalendars(typed: TypedManifest, manifestPath: string, files: CalendarFiles) {
  const calendars = new Map<string, Calendar>();
  const issues: Issue[] = [];
  const entries: [string, TypedCalendar, Path][] = [
    [DEFAULT_CALENDAR.name, typed.calendar ?? {}, ['calendar']],
  ];
  for (const [name, own] of Object.entries(typed.calendars ?? {})) {
    entries.push([name.normalize(), own ?? {}, ['calendars', name]]);
  }
  const listed = entries.flatMap(([, own]) => [
    ...(own.holidays ?? []).map(({ date }) => date),
    ...(own.workdays ?? []),
  ]);
  if (listed.reduce((sum, { days }) => sum + days, 0) > MAX_LISTED_DAYS) {
    const message = `expected at most ${MAX_LISTED_DAYS} holidays and workdays in all calendars together`;
    return { calendars, issues: [{ path: [], message }] };
  }

  for (const [name, own, path] of entries) {
    const readFile = (file: string, index: number) => {
      const whole = resolve(dirname(manifestPath), file);
      try {
        return files.read(whole);
      } catch (error) {
        issues.push({ path: [...path, 'ics', index], message: whyUnread(file, whole, error) });
        return [];
      }
    };
    const calendar: Calendar = {
      ...DEFAULT_CALENDAR,
      name,
      country: own.country ?? DEFAULT_CALENDAR.country,
      weekend: own.weekend ?? DEFAULT_CALENDAR.weekend,
      holidays: new Map(
        own.holidays?.flatMap(({ date, name }) =>
          datesOf(date).map((day) => [day, name ?? 'company holiday']),
        ),
      ),
      workdays: new Set(own.workdays?.flatMap(datesOf)),
      files: own.ics?.flatMap(readFile) ?? [],
      whenUnknown: own.when_unknown ?? typed.calendar?.when_unknown ?? DEFAULT_CALENDAR.whenUnknown,
    };
    if (!NAME.test(name) || calendars.has(name)) {
      const message = 'expected a name of up to 128 letters, digits, . _ or -, other than "default"';
      issues.push({ path, message: `${message}, which is the one under \`calendar\`` });
    }
    issues.push(...checkDays(calendar, own, path));
    calendars.set(name, calendar);
  }
  return { calendars, issues };
}

function* checkDays(
  { weekend, holidays, workdays }: Calendar,
  own: TypedCalendar,
  path: Path,
): Generator<Issue> {
  if (weekend.length === WEEKDAYS.length && workdays.size === 0) {
    const message = 'expected a calendar with an open day; list only the days off, such as [sat, sun]';
    yield { path: [...path, 'weekend'], message };
  }
  for (const [index, range] of (own.workdays ?? []).entries()) {
    const date = datesOf(range).find((day) => holidays.has(day));
    if (!date) continue;
    const message = `expected a date that is not also in ${path.join('.')}.holidays, found ${quote(date)}`;
    yield { path: [...path, 'workdays', index], message };
  }
}

function datesOf({ first, days }: DateRange): string[] {
  return Array.from({ length: days }, (_, day) => addDays(first, day));
}

function whyUnread(typed: string, path: string, error: unknown): string {
  // A calendar's private address is a secret, so it is not shown.
  if (/^(https?|webcal):/i.test(typed))
    return 'expected a local file, found an address; download it, and name the copy';
  return `${path}: ${codeOf(error) === 'ENOENT' ? 'no such file' : messageOf(error)}`;
}
