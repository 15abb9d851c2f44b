/** Puts a store back in time on purpose, and notes that before any tick can read it. */
import { chmodSync, copyFileSync, existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { isSamePlace } from '../env/links.ts';
import { prepareRuntimeDir } from '../env/runtime-dir.ts';
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import type { Restore } from '../record/controls.ts';
import { formatInstant } from '../time/zone.ts';
import { keepAside, removeDatabase } from './backup.ts';
import { type Queries, type Sql, StoreError } from './engine/sql.ts';
import { openSqlite } from './engine/sqlite.ts';
import { emptyDatabase, sqlitePath, withFileLocks } from './engine/sqlite-store.ts';
import { findFault } from './examine.ts';
import { readHostFile } from './host-files.ts';
import { answersTo } from './identity.ts';
import { GATE, type Hold, holdingLanes } from './locks/hold.ts';
import { noteRestore, readTokens, writeMark } from './mark.ts';
import { checkFormat, FORMAT, hasTable } from './schema/migrate.ts';
import { tablesOfOlder } from './schema/older/old-store.ts';
import { TABLES } from './schema/tables.ts';
import type { Store } from './store.ts';
import { type Author, applyChanges } from './tables/audit.ts';
import { readJsonMeta, refuseMoved, writeMeta } from './tables/meta.ts';
import { replaceTokens, type StoredToken } from './tables/tokens.ts';

export interface Restored {
  restore: Restore;
  /** The backup, and where the store that it replaced now lies. */
  file: string | null;
  kept: string | null;
}

/** The present store may be damaged or absent. `author` gives the time too, so it is called once the lanes are held. */
export async function restoreStore(
  site: Site,
  file: string,
  hold: Hold,
  author: () => Author,
): Promise<Restored> {
  const path = sqlitePath(site);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new InputError(`There is no file ${file}, so nothing was restored.`);
  if (isSamePlace(file, path))
    throw new InputError(`${file} is the store itself, so nothing was restored. Name a backup.`);
  prepareRuntimeDir(site);
  const draft = `${path}.${process.pid}.new`;
  // The locks are files, and need no working store.
  const { sql: unused } = await emptyDatabase(site);
  try {
    await draftFrom(file, draft, site);
    // Every lock that a tick has ever taken here, since the backup's manifest may have had other lanes.
    const taken = readdirSync(site.runtimeDir).flatMap((name) => /^(.+)\.lock$/.exec(name)?.[1] ?? []);
    const lanes = [...new Set([...hold.lanes, ...taken, GATE])];
    return await holdingLanes(withFileLocks({ sql: unused }, site), { ...hold, lanes }, async () => {
      const tokens = await readPresentTokens(site);
      const by = author();
      const restore = await withDatabase(draft, async (sql) => {
        await keepStoreIds(sql, site);
        const noted = await noteAndAudit(sql, site, by, file);
        // Access stays as it is today. Without a store to say how that is, the backup's tokens stay revoked.
        if (tokens?.length && (await hasTable(sql, 'dispatch_tokens'))) await replaceTokens(sql, tokens);
        return noted;
      });
      const kept = keepAside(path, 'restore', by.now);
      renameSync(draft, path);
      await withDatabase(path, (sql) => writeMark(sql, site));
      return { restore, file, kept };
    });
  } finally {
    removeDatabase(draft);
    await unused.close();
  }
}

/** For a store that was restored by other means. */
export function noteRestoredStore(
  store: Store,
  site: Site,
  hold: Hold,
  author: () => Author,
): Promise<Restored> {
  return holdingLanes(store, { ...hold, lanes: [...hold.lanes, GATE] }, async () => {
    const restore = await noteAndAudit(store.sql, site, author(), null);
    await writeMark(store.sql, site);
    return { restore, file: null, kept: null };
  });
}

/** Undefined if the store that is being replaced cannot be read. It refuses one that was copied away. */
async function readPresentTokens(site: Site): Promise<StoredToken[] | undefined> {
  try {
    return await withDatabase(sqlitePath(site), async (sql) => {
      await refuseMoved(sql);
      return readTokens(sql, site).catch(() => undefined);
    });
  } catch (error) {
    if (error instanceof StoreError) return undefined;
    throw error;
  }
}

/** The backup itself is never opened, so it stays as it is, and may lie where nothing can be written. */
async function draftFrom(file: string, draft: string, site: Site): Promise<void> {
  try {
    removeDatabase(draft);
    // A store that was moved aside may have its latest writes in its log.
    for (const end of existsSync(`${file}-wal`) ? ['', '-wal'] : ['']) {
      copyFileSync(file + end, draft + end);
      chmodSync(draft + end, 0o600);
    }
    await withDatabase(draft, (sql) => checkWhole(sql, site));
  } catch (error) {
    const cause = error instanceof StoreError ? error.cause : error;
    throw new InputError(`Nothing was restored from ${file}: ${messageOf(cause).replace(/\.$/, '')}.`);
  }
}

async function checkWhole(sql: Sql, site: Site): Promise<void> {
  const format = await checkFormat(sql, site);
  if (format === 0) throw new Error('it is not a store of dispatch');
  const fault = await findFault(sql);
  if (fault) throw new Error(`it is damaged: ${fault}`);
  for (const name of format < FORMAT ? tablesOfOlder(format) : TABLES.map((table) => table.name)) {
    if (!(await hasTable(sql, name))) throw new Error(`it lacks the table ${name}`);
  }
  await refuseMoved(sql);
  await sql.all('PRAGMA journal_mode = WAL');
}

/** The installed line, or a `dispatch run`, names the store that is being replaced. The backup may be of another. */
async function keepStoreIds(sql: Sql, site: Site): Promise<void> {
  for (const id of [site.storeId, readHostFile(site, 'store.json')?.id]) {
    if (id && !(await answersTo(sql, id))) await writeMeta(sql, `copied:${id}`, new Date().toISOString());
  }
}

async function noteAndAudit(sql: Sql, site: Site, author: Author, file: string | null): Promise<Restore> {
  const readRestore = async (queries: Queries) =>
    (await readJsonMeta<Restore>(queries, 'restore')) as Restore;
  await applyChanges(sql, author, async (tx) => {
    await noteRestore(tx, author.now, readHostFile(site, 'store.json')?.revision);
    const { from, until } = await readRestore(tx);
    const after = {
      file,
      from: formatInstant(from, site.timezone),
      until: formatInstant(until, site.timezone),
    };
    return [{ action: 'restore', job_name: null, before: null, after }];
  });
  return readRestore(sql);
}

async function withDatabase<T>(path: string, work: (sql: Sql) => Promise<T>): Promise<T> {
  const sql = await openSqlite(path, 'write');
  return work(sql).finally(sql.close);
}
