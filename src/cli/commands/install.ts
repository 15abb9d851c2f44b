import type { Command } from 'commander';
import { install } from '../../crontab/install.ts';
import { adoptStore } from '../../operate/adopt-store.ts';
import { action, define } from '../command.ts';
import { type CrontabFlags, editCrontab, withCrontabFlags } from '../crontab-command.ts';

export function register(program: Command): void {
  withCrontabFlags(
    define(program, 'install', "Put this manifest's line in the crontab.", 'install --replace --dry-run'),
  )
    .option('--replace', 'comment out the lines that its jobs stand in for')
    .action(action(run));
}

function run(flags: CrontabFlags & { replace?: boolean }): Promise<void> {
  return editCrontab(flags, (request) =>
    install(request, flags.replace ? 'replace' : 'refuse', (settings, before) =>
      adoptStore(settings, request.account, before, request.dryRun ? 'read' : 'write'),
    ),
  );
}
