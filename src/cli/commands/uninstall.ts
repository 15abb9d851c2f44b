import { type Command, Option } from 'commander';
import { uninstallLine } from '../../install/crontab/install.ts';
import type { InstallResult } from '../../install/request.ts';
import { uninstallUnit } from '../../install/systemd/install.ts';
import { action, define } from '../command.ts';
import { type InstallFlags, requestOf, showResult, withInstallFlags } from '../installing.ts';

export function register(program: Command): void {
  const summary = "Take this manifest's line out of the crontab, or stop and remove its unit.";
  withInstallFlags(define(program, 'uninstall', summary, 'uninstall --restore'))
    .option('--restore', 'bring back the lines that install --replace commented out')
    .addOption(new Option('--systemd', 'leave the crontab alone').conflicts('restore'))
    .action(action(run));
}

async function run(flags: InstallFlags & { restore?: boolean }): Promise<void> {
  const request = await requestOf(flags);
  // The unit goes first, or the lines that are restored would run beside it.
  let result = await uninstallUnit(request);
  if (!flags.systemd) {
    const line = await uninstallLine(request, flags.restore ? 'restore' : 'keep');
    const difference = [...result.difference, ...line.difference];
    result = result.changed ? { ...result, difference, backup: line.backup } : line;
  }
  showResult(flags, result, summaryOf(result));
}

function summaryOf({ name, user, changed, unit }: InstallResult): string {
  if (unit) return `Stopped and removed ${unit}, which starts no more ticks.`;
  if (changed) return `Uninstalled "${name}": the crontab of ${user} starts no more ticks of it.`;
  const searched = unit === null ? 'no unit' : 'no unit and no crontab line';
  return `Nothing was changed: ${user} has ${searched} for "${name}". If it still ticks, check --manifest and --user.`;
}
