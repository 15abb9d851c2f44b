/** A pause in a store that ticks never read stops nothing, so controls keep to that of the installed line or unit. */
import { parse } from 'node:path';
import { isSamePlace } from '../env/links.ts';
import { ownUser } from '../env/user.ts';
import { InputError } from '../errors/expected.ts';
import { shellCommand } from '../errors/quote.ts';
import { findBlock } from '../install/crontab/block.ts';
import { type Account, readCrontab } from '../install/crontab/table.ts';
import { isOfAnotherProject } from '../install/installation.ts';
import { findOwnUnit } from '../install/systemd/unit.ts';
import type { Locations, Site } from '../manifest/site.ts';
import { VanishedStoreError } from '../store/identity.ts';
import { openStore } from '../store/open.ts';
import type { Address, Store } from '../store/store.ts';

/** Opens the store to change it. Only `--runtime-dir` can make that another than the line's. */
export async function openInstalledStore(
  address: Address,
  locations: Locations,
  warn: (message: string) => void,
  access: 'control' | 'write',
): Promise<Store> {
  const { site, isBinding } = await bindingOf(address, locations, warn);
  return openStore({ ...address, site }, access).catch((error) => {
    if (isBinding && error instanceof VanishedStoreError)
      error.message += ` To set controls in a new one first, pass ${shellCommand(['--runtime-dir', site.runtimeDir])}.`;
    throw error;
  });
}

/** For a command that replaces the store: the site, with the id of the store that the line's ticks expect there. */
export async function installedSite(
  address: Address,
  locations: Locations,
  warn: (message: string) => void,
): Promise<Site> {
  await bindingOf(address, locations, warn);
  return (await asInstalled(address)).site;
}

/** The line is binding unless it is another project's, or `--runtime-dir` was given. */
async function bindingOf(address: Address, locations: Locations, warn: (message: string) => void) {
  const { site } = address;
  const line = await installedLine(address);
  const isBinding = line !== undefined && !line.isOfOtherProject && locations.runtimeDir === undefined;
  if (line?.otherDirectory) {
    const cause = `the installed ${line.kind} uses the runtime directory ${line.otherDirectory}, not ${site.runtimeDir}`;
    const fix = `Run it again with ${shellCommand(['--runtime-dir', line.otherDirectory])}`;
    if (isBinding)
      throw new InputError(`Nothing was done: ${cause}. ${fix}, or with this one if it is meant.`);
    warn(`${cause}, so its ticks will not see this. ${fix}.`);
  }
  return { site: { ...site, storeId: isBinding ? line.storeId : site.storeId }, isBinding };
}

/** For a reader that is to see what the line's ticks see: a store that has vanished, and not an empty one. */
export async function asInstalled<T extends Address>(address: T, account?: Account): Promise<T> {
  const line = await installedLine(address, account);
  if (!line?.storeId || line.isOfOtherProject || line.otherDirectory) return address;
  return { ...address, site: { ...address.site, storeId: line.storeId } };
}

async function installedLine({ site, env }: Address, given?: Account) {
  const account = given ?? ownUser();
  const unit = findOwnUnit(site, account);
  const installed =
    unit ??
    (await readCrontab(account)
      .then((lines) => findBlock(lines, site))
      // Without a crontab to read there is nothing to compare, and `doctor` will say why.
      .catch(() => undefined));
  if (!installed?.paths) return undefined;
  const { paths, storeId } = installed;
  const isElsewhere = !env.storeUrl && !isSamePlace(paths.runtimeDir, site.runtimeDir);
  return {
    kind: unit ? 'unit' : 'crontab line',
    storeId,
    otherDirectory: isElsewhere ? paths.runtimeDir : undefined,
    // Two projects whose manifests have no `name` find each other's line.
    isOfOtherProject: hasDefaultName(site) && isOfAnotherProject(installed, site),
  };
}

function hasDefaultName({ name, manifestPath }: Site): boolean {
  return name === parse(manifestPath).name;
}
