import { type Command, Option } from 'commander';
import { adoptStore } from '../../controls/adopt-store.ts';
import { installLine } from '../../install/crontab/install.ts';
import type { InstallRequest, InstallResult, PrepareStore } from '../../install/request.ts';
import { preparePlace } from '../../install/runtime-place.ts';
import { installUnit, refuseUnit } from '../../install/systemd/install.ts';
import { lanesOf } from '../../manifest/manifest.ts';
import { formatProblem } from '../../manifest/problem.ts';
import { inspect } from '../../manifest/settings.ts';
import { GATE } from '../../store/locks/hold.ts';
import { relocate } from '../../store/relocate.ts';
import { MINUTE } from '../../time/duration.ts';
import { action, define } from '../command.ts';
import { type InstallFlags, requestOf, showResult, withInstallFlags } from '../installing.ts';
import { lintsOf } from '../lints.ts';
import { printError } from '../output.ts';

export function register(program: Command): void {
  const examples = ['install --replace --dry-run', 'install --systemd'];
  withInstallFlags(define(program, 'install', "Put this manifest's line in the crontab.", ...examples))
    .option('--replace', 'comment out the crontab lines that its jobs replace')
    .addOption(
      new Option('--systemd', 'write and start a unit for `dispatch run` instead').conflicts('replace'),
    )
    .action(action(run));
}

async function run(flags: InstallFlags & { replace?: boolean }): Promise<void> {
  const request = await requestOf(flags);
  if (!flags.systemd) refuseUnit(request);
  const result = flags.systemd
    ? await installUnit(request, storePreparer(request))
    : await installLine(request, flags.replace ? 'replace' : 'refuse', storePreparer(request));
  const lints = lintsOf(inspect(request.locations, 'preview', {}), Date.now()).map(formatProblem);
  showResult(flags, { ...result, warnings: [...lints, ...(result.warnings ?? [])] }, summaryOf(result));
}

function storePreparer({ account, dryRun }: InstallRequest): PrepareStore {
  return async (settings, place, installedId) => {
    if (!dryRun) {
      const lanes = [...lanesOf(settings.jobs), GATE];
      const hold = { lanes, purpose: 'dispatch install', wait: MINUTE, timezone: settings.site.timezone };
      await preparePlace(place, account, (site, target) =>
        relocate({ site, target, owner: account, hold: settings.env.storeUrl ? undefined : hold }),
      );
    }
    const placed = { ...settings, site: dryRun ? place.before : place.after };
    return adoptStore(placed, account, installedId, dryRun ? 'read' : 'upgrade', ({ message }) =>
      printError(message),
    );
  };
}

function summaryOf({ name, user, changed, unit }: InstallResult): string {
  const where = unit ? `as ${unit}` : `in the crontab of ${user}`;
  return changed
    ? `Installed "${name}" ${where}, to tick each minute. To check the whole set-up, run \`dispatch doctor\`.`
    : `"${name}" is installed ${where} already, and needs no change.`;
}
