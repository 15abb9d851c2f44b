/** Moves a SQLite store into MySQL. */

import { existsSync } from 'node:fs';
import { prepareRuntimeDir } from '../env/runtime-dir.ts';
import { InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import { addressOf } from './engine/mysql.ts';
import { markerOf, openMysqlStore } from './engine/mysql-store.ts';
import type { Sql } from './engine/sql.ts';
import { closingOnError, openDatabase, sqlitePath, withFileLocks } from './engine/sqlite-store.ts';
import { type Hold, holdingLanes } from './locks/hold.ts';
import { mergeStore } from './merge.ts';
import { nextRevision, readMeta, writeMeta } from './tables/meta.ts';

const OLDER_SOURCE =
  'Nothing was copied: the SQLite store is of an older release. Remove DISPATCH_STORE_URL, let one tick upgrade ' +
  'the store, set it again, and then copy.';
const OLDER_TARGET =
  'Nothing was copied: the store in MySQL is of an older release. Let a tick of this release upgrade it, on a host ' +
  'that uses it already, and then copy.';

/** The number of rows of each table, or undefined when this store is in that database already. */
export async function copyStore(site: Site, url: string, hold: Hold) {
  if (!existsSync(sqlitePath(site))) {
    throw new InputError(`There is no ${sqlitePath(site)} to copy. The next tick will start on MySQL.`);
  }
  prepareRuntimeDir(site);
  const target = await openMysqlStore(url, site, 'control');
  const source = await closingOnError(target.sql, () => openDatabase(site, 'control'));
  try {
    if (source.older || target.older) {
      if (await readMeta(target.sql, await markerOf(source.sql))) return undefined;
      throw new InputError(source.older ? OLDER_SOURCE : OLDER_TARGET);
    }
    return await holdingLanes(withFileLocks(source, site), hold, () =>
      holdingLanes(target, hold, () => move(source.sql, target.sql, addressOf(url))),
    );
  } finally {
    await source.sql.close();
    await target.sql.close();
  }
}

async function move(source: Sql, target: Sql, address: string): Promise<Record<string, number> | undefined> {
  const marker = await markerOf(source);
  // From here until the copy commits, ticks refuse both stores. A crash in between needs only a second try.
  await writeMeta(source, 'moved_to', address);
  try {
    return await target.transaction(async (tx) => {
      await nextRevision(tx);
      if (await readMeta(tx, marker)) return undefined;
      await writeMeta(tx, marker, new Date().toISOString());
      return mergeStore(source, tx);
    });
  } catch (error) {
    // SQLite is put back in use only when MySQL says that the copy is not there.
    const isAbsent = await readMeta(target, marker).then(
      (value) => !value,
      () => false,
    );
    if (isAbsent) await writeMeta(source, 'moved_to', '');
    throw error;
  }
}
