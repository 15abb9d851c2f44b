import { closeSync, constants, fchownSync, mkdtempSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkRuntimeDir, openPrivate } from '../../env/runtime-dir.ts';
import { InputError } from '../../errors/expected.ts';
import { shellCommand } from '../../errors/quote.ts';
import { inspect, type Settings, settingsOf } from '../../manifest/settings.ts';
import type { Locations, Site } from '../../manifest/site.ts';
import { choosePlace, type Move, preparePlace, type Relocate } from '../runtime-place.ts';
import { refuseUnheard } from '../unheard.ts';
import { findBlock } from './block.ts';
import { findDuplicates } from './duplicate-lines.ts';
import { type Edit, withBlock, withoutBlock } from './edit.ts';
import { inspectAsCron } from './system.ts';
import { type Account, bytesOf, type Line, readCrontab, readCrontabIfAny, writeCrontab } from './table.ts';

export interface Request {
  locations: Locations;
  account: Account;
  dryRun: boolean;
}

export interface Outcome {
  name: string;
  user: string;
  changed: boolean;
  difference: string[];
  backup: string | null;
  warnings?: string[];
  /** Set by `install`: where it has moved the runtime directory, or null if it has not. */
  moved?: Move | null;
  /** Set when it concerns a systemd unit: its path, or null if there is none. */
  unit?: string | null;
}

/** Decides which store the installed command will name. `before` is the id that it names now. */
export type Adopt = (
  settings: Settings,
  before: string | undefined,
) => Promise<{ storeId: string | undefined; warnings: string[] }>;

/** What installing needs of the store, which this folder does not know. */
export interface StoreSteps {
  adopt: Adopt;
  relocate: Relocate;
}

export async function install(
  request: Request,
  duplicates: 'refuse' | 'replace',
  { adopt, relocate }: StoreSteps,
): Promise<Outcome> {
  const { locations, account, dryRun } = request;
  const before = await readCrontab(account);
  const settings = settingsOf(inspectAsCron(locations, before));
  checkEnvOwner(settings.site, account);
  refuseUnheard(settings);
  const installed = findBlock(before, settings.site);
  const place = choosePlace(settings.site, account, installed);
  const site = place.after;
  const { own, elsewhere, warnings } = findDuplicates(before, settings, Date.now());
  const editFor = (storeId: string | undefined) => withBlock(before, { ...site, storeId }, own, duplicates);
  // A trial edit, so that any refusal comes before the runtime directory or the store is created.
  editFor(undefined);
  if (!dryRun) await preparePlace(settings, place, account, relocate);
  const store = await adopt({ ...settings, site: dryRun ? place.before : site }, installed?.storeId);
  const outcome = await apply(request, site, before, editFor(store.storeId));
  const strays = elsewhere.map((each) => `${each} too; remove that line`);
  return { ...outcome, moved: place.move, warnings: [...strays, ...warnings, ...store.warnings] };
}

/** Needs nothing of the manifest but its path or its name, and nothing of the store. */
export async function uninstall(request: Request, replaced: 'keep' | 'restore'): Promise<Outcome> {
  const { site } = inspect(request.locations, 'preview');
  const before = await readCrontabIfAny(request.account);
  return apply(request, site, before, withoutBlock(before, site, replaced));
}

export function checkEnvOwner({ envFile: { path } }: Site, { name, uid }: Account): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    throw new InputError(`An installed dispatch needs the env file ${path}. Create it, with mode 600.`);
  if (uid !== 0 && stats.uid !== uid) {
    throw new InputError(`${name} cannot read ${path}. Run: ${shellCommand(['chown', name, path])}`);
  }
}

async function apply({ account, dryRun }: Request, site: Site, before: Line[], edit: Edit): Promise<Outcome> {
  const changed = !bytesOf(edit.lines).equals(bytesOf(before));
  const backup = changed && !dryRun ? saveBackup(site, account, before) : null;
  if (backup) await writeCrontab(account, before, edit.lines, backup);
  return { name: site.name, user: account.name, changed, difference: edit.difference, backup };
}

function saveBackup(site: Site, account: Account, lines: Line[]): string {
  const save = (dir: string) => {
    const path = join(dir, `crontab-${new Date().toISOString().replace(/[-:]/g, '')}.bak`);
    const fd = openPrivate(path, constants.O_EXCL);
    writeFileSync(fd, bytesOf(lines));
    fchownSync(fd, account.uid, -1);
    closeSync(fd);
    return path;
  };
  try {
    if (checkRuntimeDir(site, account.uid)) return save(site.runtimeDir);
  } catch {
    // A runtime directory that is broken or full must not keep anyone from uninstalling.
  }
  return save(mkdtempSync(join(tmpdir(), 'dispatch-')));
}
