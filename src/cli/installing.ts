/** What `install` and `uninstall` share. */
import type { Command } from 'commander';
import { accountOf } from '../install/crontab/table.ts';
import type { InstallRequest, InstallResult } from '../install/request.ts';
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

export async function requestOf(flags: InstallFlags): Promise<InstallRequest> {
  const account = await accountOf(flags.user);
  return { locations: { ...flags, home: account.home }, account, dryRun: flags.dryRun ?? false };
}

/** `summary` is shown for all but a dry run that found something to change. */
export function showResult(
  { json, dryRun = false }: InstallFlags,
  result: InstallResult,
  summary: string,
): void {
  const { warnings = [], difference, moved, backup, changed } = result;
  for (const warning of warnings) printWarning(warning);
  const verb = dryRun ? 'would move' : 'has moved';
  answer({ json }, { ...result, dry_run: dryRun }, () => [
    ...difference,
    moved &&
      `The runtime directory ${verb} from ${moved.from} to ${moved.to}, out of reach of deploys and \`git clean\`.`,
    backup && `The old crontab is saved in ${backup}.`,
    dryRun && changed
      ? 'Nothing was changed. To make this change, run the command again without --dry-run.'
      : summary,
  ]);
}
