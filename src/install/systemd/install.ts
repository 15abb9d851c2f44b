import { chmodSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../../errors/cause.ts';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { shellCommand } from '../../errors/quote.ts';
import { inspect, type Settings, settingsOf } from '../../manifest/settings.ts';
import type { Site } from '../../manifest/site.ts';
import { findBlock } from '../crontab/block.ts';
import { findDuplicates, refuseDuplicates, warningsOf } from '../crontab/duplicate-lines.ts';
import { type Account, readCrontabIfAny } from '../crontab/table.ts';
import { isOfAnotherProject } from '../installation.ts';
import type { InstallRequest, InstallResult, PrepareStore } from '../request.ts';
import { checkRequirements } from '../requirements.ts';
import { choosePlace } from '../runtime-place.ts';
import { lingerCommand, systemctl, tryToLinger } from './manager.ts';
import { findOwnUnit, findUnit, ownScope, renderUnit, UNIT_ENVIRONMENT, type Unit } from './unit.ts';

export async function installUnit(
  { locations, account, dryRun }: InstallRequest,
  prepareStore: PrepareStore,
): Promise<InstallResult> {
  const settings = settingsOf(inspect(locations, 'calls', UNIT_ENVIRONMENT));
  const scope = ownScope();
  const old = findUnit(settings.site, account);
  checkRequirements(settings, account);
  const place = choosePlace(settings.site, account, old);
  const site = place.after;
  refuseToReplace(old, renderUnit(site, account, scope), site, account);
  const warnings = await refuseCrontab(settings, account);
  if (!dryRun) await refuseUnreachable(account);

  const store = await prepareStore(settings, place, old?.storeId);
  warnings.push(...store.warnings);
  const unit = renderUnit({ ...site, storeId: store.storeId }, account, scope);
  if (!dryRun) {
    if (old && old.id !== unit.id) await remove(old);
    await start(unit, old);
    if (scope === 'user' && !(await tryToLinger(account.name)))
      warnings.push(
        `the unit and its jobs will stop when ${account.name} logs out. Run: ${lingerCommand(account.name)}`,
      );
  }
  return { ...resultOf(site, account, old, unit), moved: place.move, warnings };
}

/** Like a crontab block, it needs nothing of the manifest but its path or its name. */
export async function uninstallUnit({ locations, account, dryRun }: InstallRequest): Promise<InstallResult> {
  const { site } = inspect(locations, 'preview');
  const old = findOwnUnit(site, account);
  if (old) refuseSystemUnit(old, account);
  if (old && !dryRun) await remove(old);
  return resultOf(site, account, old, undefined);
}

/** Keeps `install` from writing a crontab block for a manifest that already has a unit. */
export function refuseUnit({ locations, account }: InstallRequest): void {
  const unit = findOwnUnit(inspect(locations, 'preview').site, account);
  if (unit) {
    throw new InputError(
      `Nothing was installed: this manifest has the unit ${unit.path}. To update the unit, add --systemd. To change to cron, run \`dispatch uninstall\` first.`,
    );
  }
}

function refuseToReplace(old: Unit | undefined, fresh: Unit, site: Site, account: Account): void {
  if (old) refuseSystemUnit(old, account);
  const isTaken = old?.path === fresh.path ? isOfAnotherProject(old, site) : existsSync(fresh.path);
  if (isTaken) {
    throw new InputError(
      `Nothing was installed: ${fresh.path} exists, and is not this manifest's. Give the manifest another \`name\`, or remove that unit.`,
    );
  }
}

/** Only root may change a system unit. */
function refuseSystemUnit({ scope, path }: Unit, { name }: Account): void {
  if (scope === ownScope()) return;
  throw new InputError(
    `Nothing was changed: only root may change ${path}. Run the command again with sudo, and add ${shellCommand(['--user', name])}.`,
  );
}

/** Throws if the user's crontab runs these jobs. Gives warnings for doubtful lines, and for the system's tables. */
async function refuseCrontab(settings: Settings, account: Account): Promise<string[]> {
  const lines = await readCrontabIfAny(account);
  const block = findBlock(lines, settings.site);
  if (block && !isOfAnotherProject(block, settings.site)) {
    throw new InputError(
      `Nothing was installed: this manifest is in the crontab of ${account.name}. To change to systemd, run \`dispatch uninstall\` first.`,
    );
  }
  const duplicates = findDuplicates(lines, settings, Date.now());
  refuseDuplicates(duplicates.own, 'Remove those lines with `crontab -e`.');
  return warningsOf(duplicates);
}

async function refuseUnreachable({ name }: Account): Promise<void> {
  await systemctl(ownScope(), 'show', '--property=Version').catch((error) => {
    const fix =
      ownScope() === 'user'
        ? `Log in as ${name} without su or sudo, or run the command as root with ${shellCommand(['--user', name])}.`
        : 'Where systemd does not run, as in a container, start `dispatch run` yourself.';
    throw new ExpectedError(`Nothing was changed, since ${messageOf(error)}\n${fix}`);
  });
}

async function start({ scope, id, path, text }: Unit, old: Unit | undefined): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, text);
  // The unit holds no secret, and its user's commands must be able to read it, whatever root's umask is.
  chmodSync(`${path}.new`, 0o644);
  renameSync(`${path}.new`, path);
  await systemctl(scope, 'daemon-reload');
  await systemctl(scope, 'enable', id);
  // A restart would cut short a long call.
  await systemctl(scope, text === old?.text ? 'start' : 'restart', id);
}

async function remove({ scope, id, path }: Unit): Promise<void> {
  await systemctl(scope, 'disable', '--now', id);
  rmSync(path);
  await systemctl(scope, 'daemon-reload');
}

function resultOf(
  site: Site,
  account: Account,
  old: Unit | undefined,
  fresh: Unit | undefined,
): InstallResult {
  const before = old?.text.split('\n') ?? [];
  const after = fresh?.text.split('\n') ?? [];
  const only = (sign: string, lines: string[], others: string[]) =>
    lines.filter((line) => line && !others.includes(line)).map((line) => `${sign} ${line}`);
  return {
    name: site.name,
    user: account.name,
    changed: old?.text !== fresh?.text,
    difference: [...only('-', before, after), ...only('+', after, before)],
    backup: null,
    unit: (fresh ?? old)?.path ?? null,
  };
}
