import type { Command } from 'commander';
import { type PauseView, resume } from '../../controls/pauses.ts';
import { withStore } from '../../store/open.ts';
import { findNamed } from '../../views/named-job.ts';
import { action, define, type Flags } from '../command.ts';
import { control } from '../control.ts';
import { loadLeniently } from '../load.ts';

export function register(program: Command): void {
  define(
    program,
    'resume [job]',
    "End a job's pause, or without a job, the pause of all.",
    'resume checkMatch',
  ).action(action(run));
}

async function run(flags: Flags, name: string | undefined): Promise<void> {
  const target = loadLeniently(flags);
  const job =
    name === undefined ? null : await withStore(target, 'read', ({ sql }) => findNamed(sql, target, name));
  return control(flags, {
    target,
    job: job?.job,
    change: () => resume(job),
    wording(entry) {
      if (!entry) return job ? `${job.name} has no pause of its own.` : 'There is no pause of every job.';
      return `Resumed ${job?.name ?? 'every job'}. Slots from ${(entry.before as PauseView).from} until ${entry.at} stay skipped.`;
    },
  });
}
