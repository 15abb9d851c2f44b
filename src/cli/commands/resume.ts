import type { Command } from 'commander';
import { findJob } from '../../config/manifest.ts';
import { settingsOf } from '../../config/settings.ts';
import { type PauseView, resume } from '../../operate/pauses.ts';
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

function run(flags: Flags, name: string | undefined): Promise<void> {
  const target = loadLeniently(flags);
  const job = name === undefined ? undefined : findJob(settingsOf(target), name);
  return control(flags, {
    target,
    job,
    change: resume(job?.name ?? null),
    wording(entry) {
      if (!entry) return job ? `${job.name} has no pause of its own.` : 'There is no pause of every job.';
      return `Resumed ${job?.name ?? 'every job'}. Slots from ${(entry.before as PauseView).from} until ${entry.at} stay skipped.`;
    },
  });
}
