/** Which days of a calendar are holidays, and who says so. */
import { NotFoundError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { bundledYear } from './bundled.ts';
import { PROJECTED_YEARS, projectedYear } from './projection.ts';
import type { Weekday } from './weekdays.ts';

/** Names by date. */
export type HolidayYear = Record<string, string>;

/** An `.ics` file. */
export interface CalendarFile {
  /** The dates on which its first and last events start. Null for a file of endless rules. */
  span: { first: string; last: string } | null;
  daysIn(year: number): FileYear;
}

export interface FileYear {
  daysOff: HolidayYear;
  /** Make-up days, on which people work though it is the weekend. */
  workdays: string[];
}

export interface Calendar {
  name: string;
  country: 'KR' | 'none';
  weekend: readonly Weekday[];
  holidays: ReadonlyMap<string, string>;
  workdays: ReadonlySet<string>;
  files: readonly CalendarFile[];
  /** The years that came from KASI. */
  synced: ReadonlyMap<number, HolidayYear>;
  /** What a workday job does in a year without official data. Where nothing can be projected, it runs. */
  whenUnknown: 'project' | 'run' | 'skip';
}

export interface Holiday {
  date: string;
  name: string;
  source: 'manifest' | 'ics' | 'kasi' | 'bundled' | 'projected';
}

/** The calendar of a manifest that says nothing. */
export const DEFAULT_CALENDAR: Calendar = {
  name: 'default',
  country: 'KR',
  weekend: ['sat', 'sun'],
  holidays: new Map(),
  workdays: new Set(),
  files: [],
  synced: new Map(),
  whenUnknown: 'project',
};

export function findCalendar(
  calendars: ReadonlyMap<string, Calendar>,
  name = DEFAULT_CALENDAR.name,
): Calendar {
  const calendar = calendars.get(name.normalize());
  if (calendar) return calendar;
  const names = [...calendars.keys()].slice(0, 10).join(', ');
  throw new NotFoundError(
    `there is no calendar ${quote(name)}; add it under \`calendars\`, or name one of: ${names}`,
    'calendar',
  );
}

/** The holiday on a date, `none`, or `unknown` when no source covers it. */
export function holidayOn(calendar: Calendar, date: string): Holiday | 'none' | 'unknown' {
  if (calendar.workdays.has(date)) return 'none';
  const own = calendar.holidays.get(date);
  if (own !== undefined) return { date, name: own, source: 'manifest' };
  for (const [source, names] of sourcesOf(calendar, yearOf(date))) {
    const name = names?.[date];
    if (name !== undefined) return { date, name, source };
  }
  return coverageOf(calendar, yearOf(date)) === 'unknown' ? 'unknown' : 'none';
}

/** The days off of a year, in order. */
export function holidaysIn(calendar: Calendar, year: number): Holiday[] {
  const listed = [...sourcesOf(calendar, year)].flatMap(([, names]) => Object.keys(names ?? {}));
  return [...new Set([...calendar.holidays.keys(), ...listed])]
    .filter((date) => yearOf(date) === year)
    .sort()
    .map((date) => holidayOn(calendar, date))
    .filter((holiday) => typeof holiday === 'object');
}

/** How far the holidays of a year can be trusted. */
export function coverageOf(calendar: Calendar, year: number): 'known' | 'projected' | 'unknown' {
  const { country, synced, whenUnknown } = calendar;
  if (country === 'none') {
    const span = spanOfFiles(calendar);
    return !span || (yearOf(span.first) <= year && year <= yearOf(span.last)) ? 'known' : 'unknown';
  }
  if (synced.has(year) || bundledYear(year)) return 'known';
  const canProject = PROJECTED_YEARS.first <= year && year <= PROJECTED_YEARS.last;
  return canProject && whenUnknown === 'project' ? 'projected' : 'unknown';
}

/** A file of endless rules has no part in it, since it says nothing of the holidays that the other files list. */
export function spanOfFiles({ files }: Calendar): CalendarFile['span'] {
  const dates = files.flatMap(({ span }) => (span ? [span.first, span.last] : [])).sort();
  const [first] = dates;
  return first ? { first, last: dates.at(-1) ?? first } : null;
}

/** Whether the manifest or a file has people work on a date, though it may be on the weekend. */
export function isListedWorkday({ workdays, files }: Calendar, date: string): boolean {
  return workdays.has(date) || files.some((file) => file.daysIn(yearOf(date)).workdays.includes(date));
}

/** The workdays of a year that the manifest or a file lists, in order. A file cannot open another source's holiday. */
export function workdaysIn(calendar: Calendar, year: number): string[] {
  const listed = [...calendar.workdays, ...calendar.files.flatMap((file) => file.daysIn(year).workdays)];
  return [...new Set(listed)]
    .filter((date) => yearOf(date) === year && typeof holidayOn(calendar, date) !== 'object')
    .sort();
}

/** How to get the official holidays of a year that lacks them. */
export function adviceOn({ country }: Calendar): string {
  return country === 'KR'
    ? 'Run `dispatch calendar sync`, or update @hyunbinseo/holidays-kr.'
    : 'Name a newer file under its `ics`.';
}

/** The bundled holidays that a year from KASI does not have. */
export function missingFromKasi(year: number, synced: HolidayYear): HolidayYear {
  return without(bundledYear(year) ?? {}, synced);
}

/** The days that are not among `others`. Only dates are compared, since sources spell the names differently. */
export function without(days: HolidayYear, others: HolidayYear): HolidayYear {
  return Object.fromEntries(Object.entries(days).filter(([date]) => !(date in others)));
}

export function yearOf(date: string): number {
  return Number(date.slice(0, 4));
}

/** A source can add a day off, but never remove one. KASI has been months behind the law and the bundled table. */
function* sourcesOf(
  calendar: Calendar,
  year: number,
): Generator<[Holiday['source'], HolidayYear | undefined]> {
  for (const file of calendar.files) yield ['ics', file.daysIn(year).daysOff];
  if (calendar.country === 'none') return;
  yield ['kasi', calendar.synced.get(year)];
  yield ['bundled', bundledYear(year)];
  if (coverageOf(calendar, year) === 'projected') yield ['projected', projectedYear(year)];
}
