/** A table's definition in each engine. MySQL commits each statement as it goes, so each can be run again. */
import type { Queries, Sql } from '../engine/sql.ts';

export type ColumnType = 'id' | 'key' | 'integer' | 'text';

export interface Table {
  name: string;
  columns: Record<string, ColumnType>;
  /** The primary key, for a table without an `id` column. */
  key?: string;
  unique?: string[];
  indexes?: string[];
  /** SQLite leaves out of these each row whose first column is null, which spares a claim their upkeep. */
  sparseIndexes?: string[];
}

const TYPES: Record<Sql['engine'], Record<ColumnType, string>> = {
  sqlite: { id: 'INTEGER PRIMARY KEY AUTOINCREMENT', key: 'TEXT', integer: 'BIGINT', text: 'TEXT' },
  mysql: {
    id: 'BIGINT PRIMARY KEY AUTO_INCREMENT',
    key: 'VARCHAR(255)',
    integer: 'BIGINT',
    text: 'MEDIUMTEXT',
  },
};

export async function createTable(queries: Queries, engine: Sql['engine'], table: Table): Promise<void> {
  await createBareTable(queries, engine, table);
  await addIndexes(queries, engine, table);
}

/** For a table that is about to be filled. MySQL's has its indexes at once, since adding one can outlast a query's time-out. */
export async function createBareTable(queries: Queries, engine: Sql['engine'], table: Table): Promise<void> {
  const { name, columns, key, unique = [], indexes = [], sparseIndexes = [] } = table;
  const parts = Object.entries(columns).map(([column, type]) => `\`${column}\` ${TYPES[engine][type]}`);
  if (key) parts.push(`PRIMARY KEY (${key})`);
  parts.push(...unique.map((index) => `UNIQUE (${index})`));
  if (engine === 'mysql') parts.push(...[...indexes, ...sparseIndexes].map((index) => `INDEX (${index})`));
  // A binary collation keeps two jobs apart whose names differ only in case.
  const options = {
    mysql: ' ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin',
    sqlite: key ? ' WITHOUT ROWID' : '',
  };
  await queries.run(`CREATE TABLE IF NOT EXISTS ${name} (${parts.join(', ')})${options[engine]}`);
}

export async function addIndexes(queries: Queries, engine: Sql['engine'], table: Table): Promise<void> {
  if (engine === 'mysql') return;
  const { name, indexes = [], sparseIndexes = [] } = table;
  for (const index of [...indexes, ...sparseIndexes]) {
    const where = sparseIndexes.includes(index) ? ` WHERE ${index.split(',')[0]} IS NOT NULL` : '';
    await queries.run(
      `CREATE INDEX IF NOT EXISTS ${name}_by_${index.replaceAll(', ', '_')} ON ${name} (${index})${where}`,
    );
  }
}
