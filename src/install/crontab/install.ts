import { closeSync, constants, fchownSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkRuntimeDir, openPrivate } from '../../env/runtime-dir.ts';
import { inspect, settingsOf } from '../../manifest/settings.ts';
import type { Site } from '../../manifest/site.ts';
import type { InstallRequest, InstallResult, PrepareStore } from '../request.ts';
import { checkRequirements } from '../requirements.ts';
import { choosePlace } from '../runtime-place.ts';
import { findBlock } from './block.ts';
import { findDuplicates, warningsOf } from './duplicate-lines.ts';
import { type Edit, withBlock, withoutBlock } from './edit.ts';
import { inspectAsCron } from './system.ts';
import { type Account, bytesOf, type Line, readCrontab, readCrontabIfAny, writeCrontab } from './table.ts';

export async function installLine(
  request: InstallRequest,
  onDuplicates: 'refuse' | 'replace',
  prepareStore: PrepareStore,
): Promise<InstallResult> {
  const { locations, account } = request;
  const before = await readCrontab(account);
  const settings = settingsOf(inspectAsCron(locations, before));
  checkRequirements(settings, account);
  const installed = findBlock(before, settings.site);
  const place = choosePlace(settings.site, account, installed);
  const site = place.after;
  const duplicates = findDuplicates(before, settings, Date.now());
  const editFor = (storeId: string | undefined) =>
    withBlock(before, { ...site, storeId }, duplicates.own, onDuplicates);
  // A trial edit, so that any refusal comes before the runtime directory or the store is created.
  editFor(undefined);
  const store = await prepareStore(settings, place, installed?.storeId);
  const result = await apply(request, site, before, editFor(store.storeId));
  return { ...result, moved: place.move, warnings: [...warningsOf(duplicates), ...store.warnings] };
}

/** Needs nothing of the manifest but its path or its name, and nothing of the store. */
export async function uninstallLine(
  request: InstallRequest,
  replaced: 'keep' | 'restore',
): Promise<InstallResult> {
  const { site } = inspect(request.locations, 'preview');
  const before = await readCrontabIfAny(request.account);
  return apply(request, site, before, withoutBlock(before, site, replaced));
}

async function apply(
  { account, dryRun }: InstallRequest,
  site: Site,
  before: Line[],
  edit: Edit,
): Promise<InstallResult> {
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
