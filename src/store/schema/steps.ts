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
  /** Indexes whose first column is null in nearly every row. SQLite leaves those rows out. */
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
  for (const statement of definitionOf(table, engine)) await queries.run(statement);
}

function definitionOf(table: Table, engine: Sql['engine']): string[] {
  const { name, columns, key, unique = [], indexes = [], sparseIndexes = [] } = table;
  const parts = Object.entries(columns).map(([column, type]) => `\`${column}\` ${TYPES[engine][type]}`);
  if (key) parts.push(`PRIMARY KEY (${key})`);
  parts.push(...unique.map((index) => `UNIQUE (${index})`));
  if (engine === 'mysql') parts.push(...[...indexes, ...sparseIndexes].map((index) => `INDEX (${index})`));
  const create = `CREATE TABLE IF NOT EXISTS ${name} (${parts.join(', ')})`;
  // A binary collation keeps two jobs apart whose names differ only in case.
  if (engine === 'mysql') return [`${create} ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin`];
  const createIndex = (index: string) =>
    `CREATE INDEX IF NOT EXISTS ${name}_by_${index.replaceAll(', ', '_')} ON ${name} (${index})`;
  return [
    key ? `${create} WITHOUT ROWID` : create,
    ...indexes.map(createIndex),
    ...sparseIndexes.map((index) => `${createIndex(index)} WHERE ${index.split(',')[0]} IS NOT NULL`),
  ];
}
