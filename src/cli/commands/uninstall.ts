import type { Command } from 'commander';
import { uninstall } from '../../crontab/install.ts';
import { action, define } from '../command.ts';
import { type CrontabFlags, editCrontab, withCrontabFlags } from '../crontab-command.ts';

export function register(program: Command): void {
  withCrontabFlags(
    define(program, 'uninstall', "Take this manifest's line out of the crontab.", 'uninstall --restore'),
  )
    .option('--restore', 'revive the lines that install --replace commented out')
    .action(action(run));
}

function run(flags: CrontabFlags & { restore?: boolean }): Promise<void> {
  return editCrontab(flags, (request) => uninstall(request, flags.restore ? 'restore' : 'keep'));
}
