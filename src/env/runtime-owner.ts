/** Two files in the runtime directory say whose it is. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inAnyRelease, realPath } from './links.ts';
import { readTextOrEmpty } from './text-file.ts';

export const NAME_FILE = 'manifest-name';
export const PATH_FILE = 'manifest-path';

/** Whether the directory's manifest is still there, and is not this one in any release. */
export function isOfAnotherFolder(runtimeDir: string, manifestPath: string): boolean {
  // For a manifest in a release, this is the folder of all its releases.
  const [origin = ''] = readTextOrEmpty(join(runtimeDir, PATH_FILE)).trimEnd().split('/*/');
  const isOurs = [inAnyRelease(manifestPath), realPath(manifestPath)].some((path) =>
    `${path}/`.startsWith(`${origin}/`),
  );
  return existsSync(origin) && !isOurs;
}

/** A manifest whose `name` is taken out keeps the name that it had. No other manifest gets that name. */
export function nameKeptIn(runtimeDir: string, manifestPath: string): string | undefined {
  const path = readTextOrEmpty(join(runtimeDir, PATH_FILE));
  if (!path || path !== `${inAnyRelease(manifestPath)}\n`) return undefined;
  return readTextOrEmpty(join(runtimeDir, NAME_FILE)).trim() || undefined;
}
