import type { Command } from 'commander';
import { pause } from '../../controls/pauses.ts';
import { findJob } from '../../manifest/manifest.ts';
import { settingsOf } from '../../manifest/settings.ts';
import { parseUntil } from '../../time/moment.ts';
import { formatInstant } from '../../time/zone.ts';
import { action, define, type Flags, parseFlag, parseNote } from '../command.ts';
import { control } from '../control.ts';
import { loadLeniently } from '../load.ts';
import { takenRuns } from '../taken-runs.ts';

export function register(program: Command): void {
  define(
    program,
    'pause [job]',
    'Stop one job, or all, at once. A slot that falls due in a pause is skipped.',
    'pause checkMatch --until 2h --note "data fix"',
  )
    .option('--until <time>', 'a time, a date (included), or a duration from now')
    .option('--note <text>', 'why')
    .action(action(run));
}

function run(flags: Flags & { until?: string; note?: string }, name: string | undefined): Promise<void> {
  const target = loadLeniently(flags);
  const zone = target.site.timezone;
  const job = name === undefined ? undefined : findJob(settingsOf(target), name);
  const until = parseFlag('--until', flags.until, (text) => parseUntil(text, zone, Date.now())) ?? null;
  const note = parseNote(flags.note, target.env);
  return control(flags, {
    target,
    job,
    change: (own) => pause(own ?? null, until, note),
    consequence: (entry, situations) =>
      takenRuns(situations, { from: Date.parse(entry.at), until: until ?? Infinity }),
    wording: (entry) =>
      `Paused ${job?.name ?? 'every job'} from ${entry?.at} until ${until === null ? 'resumed' : formatInstant(until, zone)}.`,
  });
}
