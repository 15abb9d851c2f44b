import { type Command, Option } from 'commander';
import { adoptStore } from '../../controls/adopt-store.ts';
import { type Adopt, install } from '../../install/crontab/install.ts';
import { installUnit, refuseUnit } from '../../install/systemd/install.ts';
import type { Progress } from '../../store/store.ts';
import { action, define } from '../command.ts';
import { type InstallFlags, requestOf, showOutcome, withInstallFlags } from '../installing.ts';
import { printError } from '../output.ts';

export function register(program: Command): void {
  const examples = ['install --replace --dry-run', 'install --systemd'];
  withInstallFlags(define(program, 'install', "Put this manifest's line in the crontab.", ...examples))
    .option('--replace', 'comment out the lines that its jobs stand in for')
    .addOption(
      new Option('--systemd', 'write and start a unit for `dispatch run` instead').conflicts('replace'),
    )
    .action(action(run));
}

async function run(flags: InstallFlags & { replace?: boolean }): Promise<void> {
  const request = await requestOf(flags);
  const onProgress = ({ message }: Progress) => printError(message);
  const adopt: Adopt = (settings, before) =>
    adoptStore(settings, request.account, before, request.dryRun ? 'read' : 'upgrade', onProgress);
  if (flags.systemd) return showOutcome(flags, await installUnit(request, adopt));
  refuseUnit(request);
  showOutcome(flags, await install(request, flags.replace ? 'replace' : 'refuse', adopt));
}
