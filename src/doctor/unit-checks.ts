/** The checks of `doctor` that concern systemd. */

import { shellCommand } from '../errors/quote.ts';
import type { Account } from '../install/crontab/table.ts';
import { commandFor, isLingering, lingerCommand, systemctl } from '../install/systemd/manager.ts';
import { isCurrentUnit, type Unit } from '../install/systemd/unit.ts';
import type { Site } from '../manifest/site.ts';
import { type Diagnosis, fail, ok, warn } from './check.ts';

export function installCommandOf({ user = 'root' }: Unit): string {
  const words = ['dispatch', 'install', '--systemd'];
  return shellCommand(user === 'root' ? words : ['sudo', ...words, '--user', user]);
}

export function journalOf({ scope, id }: Unit): string {
  return shellCommand(commandFor('journalctl', scope, '--unit', id));
}

export function checkUnit(unit: Unit, site: Site, account: Account): Diagnosis {
  const install = installCommandOf(unit);
  if (!isCurrentUnit(unit, site, account))
    return fail(
      `${unit.path} is not what install would write now, so its ticks may use other files`,
      `look at \`${install} --dry-run\`, then run \`${install}\``,
    );
  return unit.storeId
    ? ok(`${unit.path} is installed and current`)
    : warn(
        'the unit names no store, so if the store were lost, a restart would go on with an empty one',
        install,
      );
}

export async function checkService(unit: Unit, { name }: Account): Promise<Diagnosis> {
  const { scope, id } = unit;
  const shown = await systemctl(scope, 'show', '--property=ActiveState,UnitFileState', id);
  const active = /^ActiveState=(.*)/m.exec(shown)?.[1];
  const enabled = /^UnitFileState=(.*)/m.exec(shown)?.[1];
  const enable = shellCommand(commandFor('systemctl', scope, 'enable', '--now', id));
  if (active !== 'active')
    return fail(
      `${id} is ${active}, so no tick starts`,
      `see \`${journalOf(unit)}\`, then run \`${enable}\``,
    );
  if (enabled !== 'enabled') return fail(`${id} will not start at boot`, enable);
  if (scope === 'user' && !(await isLingering(name)))
    return fail(`${id} will stop when ${name} logs out`, lingerCommand(name));
  return ok(`${id} is running, and starts at boot`);
}
