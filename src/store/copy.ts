/** Moves a SQLite store into MySQL. */

import { existsSync } from 'node:fs';
import { prepareRuntimeDir } from '../env/runtime-dir.ts';
import { InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import { addressOf } from './engine/mysql.ts';
import { markerOf, openMysqlStore } from './engine/mysql-store.ts';
import { first, type Queries, type Sql, type Value, write } from './engine/sql.ts';
import { openDatabase, sqlitePath, withFileLocks } from './engine/sqlite-store.ts';
import { type Hold, holdingLanes } from './locks/hold.ts';
import type { Table } from './schema/steps.ts';
import { TABLES } from './schema/tables.ts';
import { nextRevision, readMeta, writeMeta } from './tables/meta.ts';

type Row = Record<string, Value>;

const BATCH = 1000;

/** The number of rows of each table, or undefined when this store is in that database already. */
export async function copyStore(site: Site, url: string, hold: Hold) {
  if (!existsSync(sqlitePath(site))) {
    throw new InputError(`There is no ${sqlitePath(site)} to copy. The next tick will start on MySQL.`);
  }
  prepareRuntimeDir(site);
  const target = await openMysqlStore(url, site, 'write');
  const source = await openDatabase(site, 'write');
  try {
    return await holdingLanes(withFileLocks(source, site), hold, () =>
      holdingLanes(target, hold, () => move(source, target.sql, addressOf(url))),
    );
  } finally {
    await source.close();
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
      return copyTables(source, tx);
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

/** Another host may have been copied first. What it brought stays. */
async function copyTables(source: Sql, tx: Queries): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const table of TABLES) {
    if (table.name === 'dispatch_meta') continue;
    const keepsIds = !(await first(tx, `SELECT 1 FROM ${table.name} LIMIT 1`));
    let count = 0;
    for await (const batch of batchesOf(source, table)) {
      const rows = batch.map((row) => (keepsIds || !row.id ? row : { ...row, id: null }));
      await write(tx, 'INSERT IGNORE', table.name, ...rows);
      count += rows.length;
    }
    counts[table.name.replace('dispatch_', '')] = count;
  }
  return counts;
}

async function* batchesOf(source: Sql, { name, key = 'id' }: Table): AsyncGenerator<Row[]> {
  const order = `ORDER BY ${key} LIMIT ${BATCH}`;
  let rows = await source.all<Row>(`SELECT * FROM ${name} ${order}`);
  for (let last = rows.at(-1); last; last = rows.at(-1)) {
    yield rows;
    const values = key.split(', ').map((column) => last[column] ?? null);
    rows = await source.all(
      `SELECT * FROM ${name} WHERE (${key}) > (${values.map(() => '?')}) ${order}`,
      ...values,
    );
  }
}
