/** Where the runtime directory is to lie once the manifest is installed. */
import {
  chownSync,
  existsSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { inAnyRelease, isSamePlace, realPath } from '../env/links.ts';
import { checkRuntimeDir, prepareRuntimeDir } from '../env/runtime-dir.ts';
import { movedPathOf, stateHomeOf, unsafeFolderOf } from '../env/state-home.ts';
import type { Site } from '../manifest/site.ts';
import type { Account } from './crontab/table.ts';
import type { Installation } from './installation.ts';

export interface Move {
  from: string;
  to: string;
}

export interface Place {
  /** The site with its runtime directory where it is now. */
  before: Site;
  /** The site as the line or the unit will name it. */
  after: Site;
  move: Move | null;
}

export function choosePlace(site: Site, account: Account, installed: Installation | undefined): Place {
  checkRuntimeDir(site, account.uid);
  const before = { ...site, runtimeDir: leftInAnotherRelease(site, installed) ?? site.runtimeDir };
  const to = movedPathOf(site.writtenRuntimeDir, site.name, account.home);
  if (!unsafeFolderOf(before.runtimeDir) || !canMove(before, account) || existsSync(to))
    return { before: site, after: site, move: null };
  return { before, after: { ...site, runtimeDir: to }, move: { from: realPath(before.runtimeDir), to } };
}

/** `relocate` moves a site's runtime directory, with all that is in it. */
export async function preparePlace(
  { before, after, move }: Place,
  account: Account,
  relocate: (site: Site, target: string) => Promise<void>,
): Promise<void> {
  if (move) makeFolder(dirname(move.to), account);
  if (move && existsSync(move.from)) {
    prepareRuntimeDir(before, account);
    await relocate({ ...before, runtimeDir: move.from }, move.to);
  }
  prepareRuntimeDir(after, account);
  if (after.runtimeDir !== after.writtenRuntimeDir) renewLink(after, account);
}

/** `git clean` may have taken the link, a new release never had one, and a copied one leads elsewhere. */
function renewLink({ writtenRuntimeDir: link, runtimeDir }: Site, { uid, gid }: Account): void {
  if (isSamePlace(link, runtimeDir)) return;
  try {
    if (lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) unlinkSync(link);
    symlinkSync(runtimeDir, link);
    lchownSync(link, uid, gid);
  } catch {
    // A release may be read-only, and commands find the directory without the link.
  }
}

/** A line that is tied to one release has its store there, and not in the release that now takes the line over. */
function leftInAnotherRelease(site: Site, installed: Installation | undefined): string | undefined {
  const dir = installed?.paths?.runtimeDir;
  const isOurs = dir && existsSync(dir) && inAnyRelease(dir) === inAnyRelease(site.runtimeDir);
  return isOurs ? dir : undefined;
}

function canMove({ runtimeDir, manifestPath, envFile }: Site, { home, uid }: Account): boolean {
  const dir = realPath(runtimeDir);
  const stateHome = stateHomeOf(home);
  const holdsOtherFiles = [manifestPath, envFile.path, stateHome].some((path) =>
    realPath(path).startsWith(`${dir}/`),
  );
  const isMountPoint = existsSync(dir) && statSync(dir).dev !== statSync(dirname(dir)).dev;
  const hasOwnHome = existsSync(home) && statSync(nearestExisting(stateHome)).uid === uid;
  return hasOwnHome && !holdsOtherFiles && !isMountPoint && !isSamePlace(dirname(dir), stateHome);
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

function makeFolder(path: string, account: Account): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path), account);
  mkdirSync(path, { mode: 0o700 });
  chownSync(path, account.uid, account.gid);
}
