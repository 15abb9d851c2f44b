import type { Command } from 'commander';
import { parseRange } from '../../calendar/blackout.ts';
import { holidayOn } from '../../calendar/holidays.ts';
import { checkWorkday, isProjected } from '../../calendar/workday.ts';
import { inField } from '../../errors/expected.ts';
import { dateAt } from '../../time/zone.ts';
import { action, collect, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadCalendar } from '../load.ts';
import { answer, printWarning } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'workday [date]',
    'Say whether work runs on a date: exit 0 if so, 1 if not.',
    'workday 2026-02-16',
  )
    .option('--blackout <start..end>', 'count this range as a blackout too (repeatable)', collect)
    .option('--calendar <name>', 'one of `calendars`, in place of the default one')
    .action(action(workday));
}

async function workday(
  flags: Flags & { blackout?: string[]; calendar?: string },
  date: string | undefined,
): Promise<number> {
  const { zone, calendar, blackouts } = await loadCalendar(flags);
  const ranges = flags.blackout?.flatMap((text) => text.split(',')) ?? [];
  const typed = ranges.map((range) => inField('--blackout', () => parseRange(range, zone)));
  const check = checkWorkday(date ?? dateAt(Date.now(), zone), zone, calendar, [...blackouts, ...typed]);
  const holiday = holidayOn(calendar, check.date);
  const projected = isProjected(calendar, check.date);
  const details = [typeof holiday === 'object' && holiday.name, projected && 'projected'].filter(Boolean);
  const name = details.length > 0 ? ` (${details.join(', ')})` : '';
  // The check's fields are fixed, so its JSON cannot say this.
  if (projected && flags.json) printWarning(`the answer for ${check.date} depends on projected holidays`);
  answer(flags, check, () => [`${check.date}  ${check.should_run ? 'RUN' : 'SKIP'}  ${check.reason}${name}`]);
  return check.should_run ? EXIT.done : EXIT.failed;
}
