/** What `install` and `uninstall` share. */
import type { Command } from 'commander';
import type { Outcome, Request } from '../crontab/install.ts';
import { accountOf } from '../crontab/table.ts';
import type { Flags } from './command.ts';
import { answer, printWarning } from './output.ts';

export interface CrontabFlags extends Flags {
  user?: string;
  dryRun?: boolean;
}

export function withCrontabFlags(command: Command): Command {
  return command
    .option('--user <name>', "use this user's crontab (as root)")
    .option('--dry-run', 'show the difference, and change nothing');
}

export async function editCrontab(
  flags: CrontabFlags,
  edit: (request: Request) => Promise<Outcome>,
): Promise<void> {
  const dryRun = flags.dryRun ?? false;
  const outcome = await edit({ locations: flags, account: await accountOf(flags.user), dryRun });
  const { user, changed, difference, backup, warnings = [] } = outcome;
  for (const warning of warnings) printWarning(warning);
  const done = dryRun ? 'would change like this' : `has been changed. The old one is saved in ${backup}`;
  answer(flags, { ...outcome, dry_run: dryRun }, () => [
    ...difference,
    `The crontab of ${user} ${changed ? done : 'needs no change'}.`,
  ]);
}
