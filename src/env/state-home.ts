/** Where `install` puts a runtime directory that a deploy or `git clean` would take, and how commands find it there. */
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { inAnyRelease, isRelease, realPath } from './links.ts';
import { isOfAnotherFolder } from './runtime-owner.ts';
import { ownUser } from './user.ts';

export function stateHomeOf(home: string | undefined): string {
  return join(home ?? (process.env.HOME || ownUser().home), '.local/state/dispatch');
}

/** The name is for people. The hash keeps two projects with one name apart, and is the same in every release. */
export function movedPathOf(written: string, name: string, home: string | undefined): string {
  return join(stateHomeOf(home), `${name}-${hashOf(written)}`);
}

interface Project {
  manifestPath: string;
  /** Undefined for a manifest that does not say its name. */
  name: string | undefined;
  home: string | undefined;
}

/** Where the runtime directory that a manifest or a flag names really is. */
export function findRuntimeDir(written: string, { manifestPath, name, home }: Project): string {
  const stateHome = stateHomeOf(home);
  const entries = dirname(written) === stateHome ? [] : entriesOf(stateHome);
  if (entries.length === 0) return written;
  const linked = existsSync(written) && lstatSync(written).isSymbolicLink() ? realPath(written) : undefined;
  if (linked && dirname(linked) !== realPath(stateHome)) return written;
  if (linked && !isOfAnotherFolder(linked, manifestPath)) return join(stateHome, basename(linked));

  const suffix = `-${hashOf(written)}`;
  const entry = entries.find((each) => (name ? each === name + suffix : each.endsWith(suffix)));
  if (entry) return join(stateHome, entry);
  // A copy of a checkout has the link too, and must not share the store.
  return linked ? movedPathOf(written, name ?? 'dispatch', home) : written;
}

/** The folder may be absent, or another user's after `sudo`. */
function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The release or the git checkout in which a directory lies. */
export function unsafeFolderOf(dir: string): { kind: 'release' | 'checkout'; folder: string } | undefined {
  for (let folder = dirname(realPath(dir)); folder !== dirname(folder); folder = dirname(folder)) {
    if (isRelease(folder)) return { kind: 'release', folder };
    if (existsSync(join(folder, '.git'))) return { kind: 'checkout', folder };
  }
  return undefined;
}

/** Most ticks need no hash, and loading the module would cost each of them 4%. */
function hashOf(written: string): string {
  const { createHash } = process.getBuiltinModule('node:crypto');
  return createHash('sha256').update(inAnyRelease(written)).digest('hex').slice(0, 12);
}
