import type { Command } from 'commander';
import { formatRange, intervalOf, parseRange } from '../../calendar/blackout.ts';
import { addBlackout, type BlackoutView, listBlackouts, removeBlackout } from '../../controls/blackouts.ts';
import { findJob } from '../../manifest/manifest.ts';
import { action, define, type Flags, parseNote, parseNumber } from '../command.ts';
import { control, targetOf } from '../control.ts';
import { loadSettings, withRules } from '../load.ts';
import { answer } from '../output.ts';
import { table } from '../table.ts';
import { takenRuns } from '../taken-runs.ts';

export function register(program: Command): void {
  const example = 'blackout add 2027-02-05..2027-02-09 --note "office move"';
  const blackout = define(
    program,
    'blackout',
    'Stop jobs for a range of dates or times, without a deploy.',
    example,
  );
  define(blackout, 'add <start[..end]>', 'Add one. An end date is included, and an end time is not.', example)
    .option('--job <name>', 'for this job alone')
    .option('--note <text>', 'why')
    .action(action(add));
  define(blackout, 'list', "Show them, the manifest's too.", 'blackout list').action(action(list));
  define(blackout, 'remove <id>', 'Remove a stored one.', 'blackout remove 3').action(action(remove));
}

function add(flags: Flags & { job?: string; note?: string }, range: string): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const job = flags.job === undefined ? undefined : findJob(settings, flags.job);
  const blackout = {
    ...parseRange(range, settings.site.timezone),
    note: parseNote(flags.note, settings.env),
  };
  return control(flags, {
    target: targetOf(settings),
    job,
    change: (own) => addBlackout(own, blackout),
    consequence: (_, situations) =>
      takenRuns(situations, intervalOf(blackout, job?.timezone ?? settings.site.timezone)),
    wording: (entry) => `Added ${describe(entry?.after)}.`,
  });
}

function remove(flags: Flags, id: string): Promise<void> {
  const target = targetOf(loadSettings(flags, 'operates'));
  const number = parseNumber('id', id, 1, Number.MAX_SAFE_INTEGER);
  return control(flags, {
    target,
    job: undefined,
    change: (_, jobs) => removeBlackout(number, jobs),
    wording: (entry) => `Removed ${describe(entry?.before)}.`,
  });
}

async function list(flags: Flags): Promise<void> {
  const blackouts = await withRules(loadSettings(flags, 'operates'), (rules) => listBlackouts(rules));
  const rows = blackouts.map((each) => [
    each.id,
    formatRange(each),
    each.job_name ?? 'every job',
    each.by ?? each.source,
    each.note,
  ]);
  answer(flags, blackouts, () => table(['ID', 'RANGE', 'FOR', 'FROM', 'NOTE'], rows, 'No blackouts.'));
}

function describe(view: unknown): string {
  const { id, job_name, from, until } = view as BlackoutView;
  return `blackout ${id} for ${job_name ?? 'every job'}, from ${from} until ${until}`;
}
