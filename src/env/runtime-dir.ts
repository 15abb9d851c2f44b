import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../errors/expected.ts';
import { shellCommand } from '../errors/quote.ts';
import type { Site } from '../manifest/site.ts';
import { inAnyRelease } from './links.ts';
import { NAME_FILE, PATH_FILE } from './runtime-owner.ts';

/** Refuses a directory that is not ours to use, and says whether it exists. */
export function checkRuntimeDir(site: Site, uid = process.getuid?.()): boolean {
  const dir = site.runtimeDir;
  const own = lstatSync(dir, { throwIfNoEntry: false });
  if (!own) return false;
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) {
    throw new InputError(
      `The runtime directory ${dir} is a file, or a symlink to nothing. Make it a directory.`,
    );
  }
  // Someone else may have made the link, so dispatch never changes the mode of the directory that it leads to.
  if (own.isSymbolicLink() && stats.mode & 0o077) {
    throw new InputError(
      `The runtime directory ${dir} is a symlink to one that is open to others. Run: ${shellCommand(['chmod', '700', dir])}`,
    );
  }
  if (uid !== undefined && stats.uid !== uid) {
    throw new InputError(`The runtime directory ${dir} belongs to another user. ${runAs(stats.uid)}`);
  }
  const entries = readdirSync(dir, { withFileTypes: true });
  const link = entries.find((entry) => entry.isSymbolicLink());
  if (link) throw new InputError(`${join(dir, link.name)} is a symlink, which is refused there. Remove it.`);

  const owner = markerOf(dir);
  if (owner && site.isNamed && owner !== site.name) {
    throw new InputError(
      `The runtime directory ${dir} belongs to the manifest "${owner}", not "${site.name}". ` +
        `If they are one, write \`name: ${owner}\`. If not, give each its own with runtime_dir or --runtime-dir.`,
    );
  }
  return true;
}

/** `owner` is for root, when it prepares the directory of another user. */
export function prepareRuntimeDir(site: Site, owner?: { uid: number; gid: number }): void {
  const dir = site.runtimeDir;
  if (!checkRuntimeDir(site, owner?.uid)) {
    if (!owner) refuseLockingOut(site);
    mkdirSync(dirname(dir), { recursive: true });
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (owner) lchownSync(dir, owner.uid, owner.gid);
  }
  if (statSync(dir).mode & 0o077) {
    // Someone who names /tmp or a home directory must not have it closed to everyone else.
    const entries = readdirSync(dir);
    if (
      entries.length > 0 &&
      !entries.some((name) => name === NAME_FILE || name.startsWith('dispatch.log'))
    ) {
      throw new InputError(
        `The runtime directory ${dir} holds other files and is open to others. Name an empty one, or chmod 700 it.`,
      );
    }
    chmodSync(dir, 0o700);
  }
  if (!site.isNamed) return;
  const note = (file: string, text: string) => {
    const fd = openPrivate(join(dir, file));
    writeSync(fd, `${text}\n`);
    if (owner) fchownSync(fd, owner.uid, owner.gid);
    closeSync(fd);
  };
  if (!markerOf(dir)) note(NAME_FILE, site.name);
  if (!existsSync(join(dir, PATH_FILE))) note(PATH_FILE, inAnyRelease(site.manifestPath));
}

/** Opens or creates a file of the runtime directory, at mode 600 and never through a symlink. */
export function openPrivate(path: string, flags = 0): number {
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW | flags, 0o600);
  if (fstatSync(fd).mode & 0o177) fchmodSync(fd, 0o600);
  return fd;
}

/**
 * Keeps root from creating the directory in the folder of the user who owns the settings, who could not then
 * use it.
 */
function refuseLockingOut({ runtimeDir, envFile, manifestPath }: Site): void {
  if (process.getuid?.() !== 0) return;
  let folder = runtimeDir;
  while (!existsSync(folder)) folder = dirname(folder);
  const { uid } = statSync(folder);
  const settings = [envFile.path, manifestPath].find((path) => existsSync(path));
  if (uid === 0 || !settings || statSync(settings).uid !== uid) return;
  throw new InputError(
    `${folder} belongs to another user, who could not use a runtime directory of root's. ` +
      `If it is to be root's, first run \`${shellCommand(['mkdir', '-p', runtimeDir])}\`. ${runAs(uid)}`,
  );
}

function runAs(uid: number): string {
  const words = ['sudo', '-u', userNameOf(uid), process.execPath, ...process.argv.slice(1)];
  return `Run it as that user: ${shellCommand(words)}`;
}

function markerOf(dir: string): string {
  const path = join(dir, NAME_FILE);
  return lstatSync(path, { throwIfNoEntry: false }) ? readFileSync(path, 'utf8').trim() : '';
}

/** sudo also takes `#uid`, for an account that is not in /etc/passwd. */
function userNameOf(uid: number): string {
  return (
    new RegExp(`^([^:\\n]+):[^:]*:${uid}:`, 'm').exec(readFileSync('/etc/passwd', 'utf8'))?.[1] ?? `#${uid}`
  );
}
