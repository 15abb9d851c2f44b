import { chmodSync, existsSync, ftruncateSync, readFileSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import { answersTo, VanishedStoreError } from '../identity.ts';
import { isLocked, lockFile } from '../locks/file-lock.ts';
import { releasingOnError } from '../locks/hold.ts';
import { checkFormat, createTables, FORMAT } from '../schema/migrate.ts';
import type { Access, Holder, Store } from '../store.ts';
import { writeMeta } from '../tables/meta.ts';
import type { Sql } from './sql.ts';
import { createSqlite, IN_MEMORY, openSqlite } from './sqlite.ts';

type Connect = (path: string, access: 'read' | 'write') => Sql | Promise<Sql>;

/** A store without its locks. */
export type Database = Pick<Store, 'sql' | 'older'>;

export function sqlitePath(site: Site): string {
  return join(site.runtimeDir, 'dispatch.db');
}

/** SQLite, and a file lock for each lane. */
export async function openSqliteStore(
  site: Site,
  access: Access,
  connect: Connect = openSqlite,
): Promise<Store> {
  const store = withFileLocks(await openDatabase(site, access, connect), site);
  const fileOf = () => statSync(sqlitePath(site), { throwIfNoEntry: false })?.ino;
  const file = fileOf();
  const isReplaced = () => fileOf() !== file;
  const refuseReplaced = () => {
    if (isReplaced()) throw new InputError(`${sqlitePath(site)} was moved while it was in use.`);
  };
  return {
    ...store,
    isReplaced,
    async lock(lane, request) {
      refuseReplaced();
      // `store restore` may have been the holder that we waited for.
      return releasingOnError(await store.lock(lane, request), refuseReplaced);
    },
  };
}

export function withFileLocks(database: Database, site: Site): Store {
  const { sql } = database;
  const pathOf = (lane: string) => join(site.runtimeDir, `${lane}.lock`);
  return {
    ...database,
    async lock(lane, { holder, wait, stop }) {
      const lock = await lockFile(pathOf(lane), site.lock, wait, stop);
      if (!lock) return undefined;
      const release = async () => {
        noteHolder(lock.fd, '');
        await lock.release();
      };
      noteHolder(lock.fd, JSON.stringify(holder));
      return { sql, lost: lock.lost, release };
    },
    async holderOf(lane) {
      const path = pathOf(lane);
      return existsSync(path) && (await isLocked(path, site.lock)) ? readHolder(path) : undefined;
    },
  };
}

export async function openDatabase(
  site: Site,
  access: Access,
  connect: Connect = openSqlite,
): Promise<Database> {
  const path = sqlitePath(site);
  if (!existsSync(path)) {
    if (site.storeId) throw new VanishedStoreError(site, 'sqlite');
    if (access === 'read') return emptyDatabase(site);
    await createSqlite(path, (tx) => createTables(tx, site));
  } else if (access !== 'read' && statSync(path).mode & 0o177) {
    // Not through a descriptor: closing one would drop the locks that this process has on the file.
    chmodSync(path, 0o600);
  }
  const sql = await connect(path, access === 'read' ? 'read' : 'write');
  return withTables(sql, site, access, () => sql.transaction((tx) => createTables(tx, site)));
}

/** Checks whose store it is, and creates its tables if it has none. A reader then gets an empty one instead. */
export async function withTables(
  sql: Sql,
  site: Site,
  access: Access,
  create: () => Promise<void>,
): Promise<Database> {
  const format = await closingOnError(sql, async () => {
    const found = await checkFormat(sql, site);
    if (site.storeId && !(found > 0 && (await answersTo(sql, site.storeId))))
      throw new VanishedStoreError(site, sql.engine);
    if (found > 0 || access === 'read') return found;
    await create();
    return checkFormat(sql, site);
  });
  if (format > 0) return { sql, older: format < FORMAT ? { format, sql } : undefined };
  await sql.close();
  return emptyDatabase(site);
}

export async function closingOnError<T>(sql: Sql, work: (sql: Sql) => Promise<T>): Promise<T> {
  try {
    return await work(sql);
  } catch (error) {
    await sql.close();
    throw error;
  }
}

export async function emptyDatabase(site: Site): Promise<Database> {
  const sql = await openSqlite(IN_MEMORY, 'write');
  await createTables(sql, site);
  await writeMeta(sql, 'store_id', '');
  return { sql };
}

/** This only informs whoever waits, so a full disk must not stop the lock from being taken or released. */
function noteHolder(fd: number, text: string): void {
  try {
    ftruncateSync(fd);
    if (text) writeSync(fd, text, 0);
  } catch {}
}

function readHolder(path: string): Holder {
  try {
    const holder: Holder = JSON.parse(readFileSync(path, 'utf8'));
    // A holder that was killed leaves its note behind.
    process.kill(holder.pid ?? Number.NaN, 0);
    return holder;
  } catch {
    return { since: Math.floor(statSync(path).mtimeMs) };
  }
}
