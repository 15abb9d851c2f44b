import { closeSync, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { checkRuntimeDir, openPrivate } from '../env/runtime-dir.ts';
import { messageOf } from '../errors/cause.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import { snapshotSqlite } from './engine/sqlite.ts';
import { sqlitePath } from './engine/sqlite-store.ts';

/** Takes no lane, so ticks go on. The file gets its name only when it is whole. Gives its size in bytes. */
export async function backUpStore(site: Site, file: string): Promise<number> {
  const path = sqlitePath(site);
  if (!checkRuntimeDir(site) || !existsSync(path)) throw new InputError(`There is no ${path} to back up.`);
  if (existsSync(file))
    throw new InputError(`${file} exists, and a backup replaces nothing. Name a new file.`);
  const draft = `${file}.${process.pid}.new`;
  try {
    closeSync(openPrivate(draft));
    await snapshotSqlite(path, draft);
    renameSync(draft, file);
  } catch (cause) {
    if (existsSync(draft)) rmSync(draft);
    throw new ExpectedError(`${path} was not backed up to ${file}: ${messageOf(cause)}.`, { cause });
  }
  return statSync(file).size;
}
