/** What a crontab block and a systemd unit have in common: the paths that they run, and the store that they name. */
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { areOfTwoReleases, asTyped, isSamePlace } from '../env/links.ts';
import type { Site } from '../manifest/site.ts';

export type Paths = Record<'node' | 'binary' | 'manifest' | 'env' | 'runtimeDir', string>;

export interface Installation {
  name: string;
  /** What its command says, unless that has been edited into something else. */
  paths: Paths | undefined;
  /** Undefined if its command names no store. */
  storeId: string | undefined;
}

/** Both `src/install` and `dist/cli` are two levels down. */
export const PACKAGE = new URL('../../', import.meta.url);

export function pathsFor(site: Site): Paths {
  const binary = fileURLToPath(new URL('bin/dispatch', PACKAGE));
  // The program too may be part of a release, and have been started through the link.
  const typed = asTyped(process.argv[1] ?? binary);
  return {
    node: process.execPath,
    binary: isSamePlace(typed, binary) ? typed : binary,
    manifest: site.manifestPath,
    env: site.envFile.path,
    runtimeDir: site.runtimeDir,
  };
}

export function pathsIn(words: string[]): Paths | undefined {
  if (!words.includes('--manifest')) return undefined;
  const [node = '', binary = ''] = words;
  const flag = (name: string) => words[words.indexOf(name) + 1] ?? '';
  return {
    node,
    binary,
    manifest: flag('--manifest'),
    env: flag('--env'),
    runtimeDir: flag('--runtime-dir'),
  };
}

/** Whether these are the paths that `install` would write, apart from the links in them. */
export function arePathsOf(site: Site, paths: Paths): boolean {
  const wanted = pathsFor(site);
  return (Object.keys(wanted) as (keyof Paths)[]).every((key) => isSamePlace(paths[key], wanted[key]));
}

/** Looks by the manifest's path first, since its name may have changed, and then by its name. */
export function findInstallation<T extends Installation>(all: T[], site: Site): T | undefined {
  const named = all.find(({ name }) => name === site.name);
  return all.find(({ paths }) => paths && isSamePlace(paths.manifest, site.manifestPath)) ?? named;
}

/** Any release of a manifest is the same project, and so is a manifest that has moved. */
export function isOfAnotherProject({ paths }: Installation, site: Site): boolean {
  if (!paths) return false;
  const isOurs =
    isSamePlace(paths.manifest, site.manifestPath) ||
    isSamePlace(paths.runtimeDir, site.runtimeDir) ||
    areOfTwoReleases(paths.manifest, site.manifestPath);
  return !isOurs && existsSync(paths.manifest);
}
