import type { Command } from 'commander';
import { coverageOf, holidaysIn, yearOf } from '../../calendar/holidays.ts';
import { weekdayOf } from '../../calendar/weekdays.ts';
import { UnknownYearError } from '../../calendar/workday.ts';
import { describeSync, syncCalendar } from '../../controls/calendar-sync.ts';
import { dateAt } from '../../time/zone.ts';
import { action, define, type Flags, parseNumber } from '../command.ts';
import { authorAt, withInstalledStore } from '../control.ts';
import { EXIT } from '../exit.ts';
import { loadCalendar, loadSettings } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { yearGrid } from '../year-grid.ts';

export function register(program: Command): void {
  const calendar = define(
    program,
    'calendar [year]',
    "Show a year's holidays, each with its source.",
    'calendar 2027',
  );
  calendar
    .option('--calendar <name>', 'one of `calendars`, in place of the default one')
    .option('--grid', 'print the year as a grid of months')
    .action(action(show));
  define(
    calendar,
    'sync',
    'Refresh this year and next from KASI, and say what changed.',
    'calendar sync',
  ).action(action(sync));
}

async function show(
  flags: Flags & { calendar?: string; grid?: boolean },
  typed: string | undefined,
): Promise<void> {
  const { zone, calendar } = await loadCalendar(flags);
  const year =
    typed === undefined ? yearOf(dateAt(Date.now(), zone)) : parseNumber('year', typed, 1970, 2199);
  if (coverageOf(calendar, year) === 'unknown') throw new UnknownYearError(calendar, year);
  const holidays = holidaysIn(calendar, year);
  const rows = holidays.map(({ date, name, source }) => [date, weekdayOf(date), name, source]);
  answer(flags, holidays, () => [
    ...(flags.grid ? [...yearGrid(calendar, year), ''] : []),
    ...table(['DATE', 'DAY', 'NAME', 'SOURCE'], rows, 'No holidays.'),
  ]);
}

async function sync(flags: Flags): Promise<number> {
  const settings = loadSettings(flags, 'operates');
  const years = await withInstalledStore(settings, flags, ({ sql }) =>
    syncCalendar(settings, sql, authorAt(settings.site)),
  );
  answer(flags, years, () => years.map(describeSync));
  return years.some(({ error }) => error) ? EXIT.failed : EXIT.done;
}
