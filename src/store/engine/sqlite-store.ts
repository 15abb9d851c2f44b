import { chmodSync, existsSync, ftruncateSync, readFileSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import { answersTo, VanishedStoreError } from '../identity.ts';
import { isLocked, lockFile } from '../locks/file-lock.ts';
import { checkFormat, FORMAT, migrate } from '../schema/migrate.ts';
import type { Access, Holder, Store } from '../store.ts';
import { refuseMoved, writeMeta } from '../tables/meta.ts';
import type { Sql } from './sql.ts';
import { createSqlite, IN_MEMORY, openSqlite } from './sqlite.ts';

type Connect = (path: string, access: 'read' | 'write') => Sql | Promise<Sql>;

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
  if (access !== 'read') await refuseMoved(store.sql);
  const fileOf = () => statSync(sqlitePath(site), { throwIfNoEntry: false })?.ino;
  const file = fileOf();
  const isReplaced = () => fileOf() !== file;
  return {
    ...store,
    isReplaced,
    async lock(lane, request) {
      if (isReplaced()) throw new InputError(`${sqlitePath(site)} was moved while it was in use.`);
      const lock = await store.lock(lane, request);
      // `store copy` may have been the holder that we waited for.
      await refuseMoved(store.sql).catch(async (error) => {
        await lock?.release();
        throw error;
      });
      return lock;
    },
  };
}

export function withFileLocks(sql: Sql, site: Site): Store {
  const pathOf = (lane: string) => join(site.runtimeDir, `${lane}.lock`);
  return {
    sql,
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

export async function openDatabase(site: Site, access: Access, connect: Connect = openSqlite): Promise<Sql> {
  const path = sqlitePath(site);
  if (!existsSync(path)) {
    if (site.storeId) throw new VanishedStoreError(site, 'sqlite');
    if (access === 'read') return emptyDatabase(site);
    await createSqlite(path, (tx) => migrate(tx, 'sqlite', site));
  } else if (access !== 'read' && statSync(path).mode & 0o177) {
    // Not through a descriptor: closing one would drop the locks that this process has on the file.
    chmodSync(path, 0o600);
  }
  const sql = await connect(path, access === 'read' ? 'read' : 'write');
  return upToDate(sql, site, access, () => sql.transaction((tx) => migrate(tx, 'sqlite', site)));
}

/** Migrates a store that is opened to write. A reader gets it as it is, or an empty one if it has no tables. */
export async function upToDate(
  sql: Sql,
  site: Site,
  access: Access,
  upgrade: () => Promise<void>,
): Promise<Sql> {
  try {
    const format = await checkFormat(sql, sql.engine, site);
    if (site.storeId && !(format > 0 && (await answersTo(sql, site.storeId))))
      throw new VanishedStoreError(site, sql.engine);
    if (format >= FORMAT) return sql;
    if (access !== 'read' || format > 0) return await upgrade().then(() => sql);
  } catch (error) {
    await sql.close();
    throw error;
  }
  await sql.close();
  return emptyDatabase(site);
}

async function emptyDatabase(site: Site): Promise<Sql> {
  const sql = await openSqlite(IN_MEMORY, 'write');
  await migrate(sql, 'sqlite', site);
  await writeMeta(sql, 'store_id', '');
  return sql;
}

/** Only a courtesy to whoever waits: a full disk must not stop the lock from being taken or released. */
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
