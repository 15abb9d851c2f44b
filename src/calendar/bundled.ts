import { createRequire } from 'node:module';

let years: Map<number, Record<string, string>> | undefined;

/** Names by date. The table is loaded on first use and left out of the bundle, so that updating it takes effect. */
export function bundledYear(year: number): Record<string, string> | undefined {
  if (!years) {
    const table: Record<string, Record<string, string[]>> = createRequire(import.meta.url)(
      '@hyunbinseo/holidays-kr/all',
    );
    years = new Map(
      Object.entries(table).map(([key, dates]) => [
        Number(key.slice(1)),
        Object.fromEntries(Object.entries(dates).map(([date, names]) => [date, names.join(', ')])),
      ]),
    );
  }
  return years.get(year);
}
