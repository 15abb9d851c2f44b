import { createRequire } from 'node:module';

/** Names by date. */
export type HolidayYear = Record<string, string>;

/** The sources that outrank the bundled table, strongest first. */
export interface Calendar {
  holidays: ReadonlyMap<string, string>;
  workdays: ReadonlySet<string>;
  synced: ReadonlyMap<number, HolidayYear>;
  /** What a workday job does in a year that no source covers. */
  whenUnknown: 'run' | 'skip';
}

export interface Holiday {
  date: string;
  name: string;
  source: 'manifest' | 'kasi' | 'bundled';
}

export const BUNDLED_ONLY: Calendar = {
  holidays: new Map(),
  workdays: new Set(),
  synced: new Map(),
  whenUnknown: 'run',
};

/** The holiday on a date, `none`, or `unknown` when no source covers it. */
export function holidayOn(calendar: Calendar, date: string): Holiday | 'none' | 'unknown' {
  if (calendar.workdays.has(date)) return 'none';
  const own = calendar.holidays.get(date);
  if (own !== undefined) return { date, name: own, source: 'manifest' };
  const year = publicHolidays(calendar, yearOf(date));
  if (!year) return 'unknown';
  const name = year.names[date];
  return name === undefined ? 'none' : { date, name, source: year.source };
}

/** The days off of a year, in order. */
export function holidaysIn(calendar: Calendar, year: number): Holiday[] {
  const dates = new Set([
    ...calendar.holidays.keys(),
    ...Object.keys(publicHolidays(calendar, year)?.names ?? {}),
  ]);
  return [...dates]
    .filter((date) => yearOf(date) === year)
    .sort()
    .map((date) => holidayOn(calendar, date))
    .filter((holiday) => typeof holiday === 'object');
}

export function publicHolidays(calendar: Calendar, year: number) {
  const synced = calendar.synced.get(year);
  if (synced) return { names: synced, source: 'kasi' as const };
  const names = bundledYears().get(year);
  return names && { names, source: 'bundled' as const };
}

/** The last year of the unbroken run of known years that starts at `year`. */
export function lastKnownYear(calendar: Calendar, year: number): number {
  return publicHolidays(calendar, year) ? lastKnownYear(calendar, year + 1) : year - 1;
}

export function yearOf(date: string): number {
  return Number(date.slice(0, 4));
}

let bundled: Map<number, HolidayYear> | undefined;

/** Loaded on first use and left out of the bundle, so that updating the package takes effect. */
function bundledYears(): Map<number, HolidayYear> {
  if (bundled) return bundled;
  const table: Record<string, Record<string, string[]>> = createRequire(import.meta.url)(
    '@hyunbinseo/holidays-kr/all',
  );
  bundled = new Map(
    Object.entries(table).map(([key, dates]) => [
      Number(key.slice(1)),
      Object.fromEntries(Object.entries(dates).map(([date, names]) => [date, names.join(', ')])),
    ]),
  );
  return bundled;
}
