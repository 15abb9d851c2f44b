/** Paths that lead through a link, such as the `current` of a deploy. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';

/**
 * An absolute path that keeps the links through which the shell reached the working directory. After
 * `cd app/current`, such a path follows the link to the next release. The real path would stay with this release.
 */
export function asTyped(path: string): string {
  const physical = process.cwd();
  const logical = process.env.PWD ?? '';
  const rest = relative(physical, path);
  const isBelow = !/^\.\.(\/|$)/.test(rest);
  const isLinked = logical !== physical && isAbsolute(logical) && realPath(logical) === physical;
  return isBelow && isLinked ? join(logical, rest) : resolve(path);
}

/**
 * A path that a file names. From behind a link, `..` can be the folder that holds the link or the one that holds
 * the release. The first of these in which the path's folder exists is used.
 */
export function besideFile(file: string, path: string): string {
  const first = asTyped(resolve(dirname(file), path));
  if (!path.startsWith('..')) return first;
  const others = [asTyped(dirname(file)), realPath(dirname(file))].map((folder) => resolve(folder, path));
  return [first, ...others].find((each) => existsSync(dirname(each))) ?? first;
}

/** The path with its links resolved. A part that does not exist is kept as it is. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

export function isSamePlace(one: string, other: string): boolean {
  return realPath(one) === realPath(other);
}

/** Whether a folder is one of the releases that a deploy puts side by side, and later deletes. */
export function isRelease(folder: string): boolean {
  const parent = dirname(folder);
  const links = [parent, dirname(parent)].map((each) => join(each, 'current'));
  return (
    basename(parent) === 'releases' || links.some((link) => link !== folder && realPath(link) === folder)
  );
}

/** A path that is the same for a file of every release. The file itself may be a link, which is not followed. */
export function inAnyRelease(path: string): string {
  const real = join(realPath(dirname(path)), basename(path));
  for (let folder = dirname(real); folder !== dirname(folder); folder = dirname(folder)) {
    if (isRelease(folder)) return join(dirname(folder), '*', relative(folder, real));
  }
  return real;
}

/** Whether two paths are the same file of two releases. */
export function areOfTwoReleases(one: string, other: string): boolean {
  let left = realPath(one);
  let right = realPath(other);
  while (left !== right && basename(left) === basename(right)) {
    left = dirname(left);
    right = dirname(right);
  }
  return dirname(left) === dirname(right) && (isRelease(left) || isRelease(right));
}
