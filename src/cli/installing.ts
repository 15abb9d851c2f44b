/** What `install` and `uninstall` share. */
import type { Command } from 'commander';
import type { Outcome, Request } from '../install/crontab/install.ts';
import { accountOf } from '../install/crontab/table.ts';
import type { Flags } from './command.ts';
import { answer, printWarning } from './output.ts';

export interface InstallFlags extends Flags {
  user?: string;
  dryRun?: boolean;
  systemd?: boolean;
}

export function withInstallFlags(command: Command): Command {
  return command
    .option('--user <name>', 'do it for this user (as root)')
    .option('--dry-run', 'show the difference, and change nothing');
}

export async function requestOf(flags: InstallFlags): Promise<Request> {
  const account = await accountOf(flags.user);
  return { locations: { ...flags, home: account.home }, account, dryRun: flags.dryRun ?? false };
}

export function showOutcome(flags: InstallFlags, outcome: Outcome): void {
  for (const warning of outcome.warnings ?? []) printWarning(warning);
  const dryRun = flags.dryRun ?? false;
  answer(flags, { ...outcome, dry_run: dryRun }, () => [
    ...outcome.difference,
    ...moveOf(outcome, dryRun),
    summaryOf(outcome, dryRun),
  ]);
}

function moveOf({ moved }: Outcome, dryRun: boolean): string[] {
  if (!moved) return [];
  const verb = dryRun ? 'would move' : 'has moved';
  return [
    `The runtime directory ${verb} from ${moved.from} to ${moved.to}, out of reach of deploys and \`git clean\`.`,
  ];
}

function summaryOf({ name, user, changed, backup, unit }: Outcome, dryRun: boolean): string {
  if (unit === null) return `There is no unit of "${name}".`;
  const subject = unit ? `The unit ${unit}` : `The crontab of ${user}`;
  if (!changed) return `${subject} needs no change.`;
  if (dryRun) return `${subject} would change like this.`;
  return backup
    ? `${subject} has been changed. The old ${unit ? 'crontab' : 'one'} is saved in ${backup}.`
    : `${subject} has been changed, and systemd has acted on it.`;
}
