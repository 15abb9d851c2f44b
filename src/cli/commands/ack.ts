import type { Command } from 'commander';
import { acknowledge } from '../../controls/ack.ts';
import { findJob } from '../../manifest/manifest.ts';
import { action, define, type Flags, parseNote } from '../command.ts';
import { control, targetOf } from '../control.ts';
import { loadSettings } from '../load.ts';

export function register(program: Command): void {
  define(
    program,
    'ack <job>',
    "Clear a job's failure or missed slot from status. The next one raises it again.",
    'ack payroll --note "paid by hand"',
  )
    .option('--note <text>', 'what was done about it')
    .action(action(ack));
}

function ack(flags: Flags & { note?: string }, name: string): Promise<void> {
  const settings = loadSettings(flags, 'operates');
  const job = findJob(settings, name);
  const note = parseNote(flags.note, settings.env);
  return control(flags, {
    target: targetOf(settings),
    job,
    changesRuns: true,
    change: (own) => acknowledge(own, note),
    wording: (entry) =>
      entry ? `Acknowledged ${job.name}.` : `${job.name} has no failure or missed slot to acknowledge.`,
  });
}
