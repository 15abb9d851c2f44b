import type { Command } from 'commander';
import { parseRange } from '../../calendar/blackout.ts';
import { holidayOn } from '../../calendar/holidays.ts';
import { verdictOn } from '../../calendar/verdict.ts';
import { inField } from '../../errors/expected.ts';
import { dateAt } from '../../time/zone.ts';
import { action, define, type Flags } from '../command.ts';
import { EXIT } from '../exit.ts';
import { loadCalendar } from '../load.ts';
import { answer } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'workday [date]',
    'Say whether work runs on a date: exit 0 if so, 1 if not.',
    'workday 2026-02-16',
  )
    .option(
      '--blackout <start..end>',
      'count this range as a blackout too (repeatable)',
      (range, all: string[] = []) => [...all, range],
    )
    .action(action(workday));
}

async function workday(flags: Flags & { blackout?: string[] }, date: string | undefined): Promise<number> {
  const { zone, calendar, blackouts } = await loadCalendar(flags);
  const ranges = flags.blackout?.flatMap((text) => text.split(',')) ?? [];
  const typed = ranges.map((range) => inField('--blackout', () => parseRange(range, zone)));
  const verdict = verdictOn(date ?? dateAt(Date.now(), zone), zone, calendar, [...blackouts, ...typed]);
  const holiday = holidayOn(calendar, verdict.date);
  const name = typeof holiday === 'object' ? ` (${holiday.name})` : '';
  answer(flags, verdict, () => [
    `${verdict.date}  ${verdict.should_run ? 'RUN' : 'SKIP'}  ${verdict.reason}${name}`,
  ]);
  return verdict.should_run ? EXIT.done : EXIT.failed;
}
