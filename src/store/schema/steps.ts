/** What a migration is made of. MySQL commits each statement as it goes, so every step can be run again. */
import type { Queries, Sql } from '../engine/sql.ts';

export type ColumnType = 'id' | 'key' | 'integer' | 'text';

export interface Table {
  name: string;
  columns: Record<string, ColumnType>;
  /** The primary key, for a table without an `id` column. */
  key?: string;
  unique?: string;
  indexes?: string[];
}

export interface Target {
  queries: Queries;
  engine: Sql['engine'];
  /** The name of the manifest that the store is for. */
  manifest: string;
}

export interface Step {
  /** The table that it creates, if it does. */
  table?: Table;
  run(target: Target): Promise<void>;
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

export function createTable(table: Table): Step {
  return {
    table,
    async run({ queries, engine }) {
      for (const statement of definitionOf(table, engine)) await queries.run(statement);
    },
  };
}

function definitionOf({ name, columns, key, unique, indexes = [] }: Table, engine: Sql['engine']): string[] {
  const parts = Object.entries(columns).map(([column, type]) => `\`${column}\` ${TYPES[engine][type]}`);
  if (key) parts.push(`PRIMARY KEY (${key})`);
  if (unique) parts.push(`UNIQUE (${unique})`);
  if (engine === 'mysql') parts.push(...indexes.map((index) => `INDEX (${index})`));
  const table = `CREATE TABLE IF NOT EXISTS ${name} (${parts.join(', ')})`;
  // A binary collation keeps two jobs apart whose names differ only in case.
  if (engine === 'mysql') return [`${table} ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin`];
  return [
    key ? `${table} WITHOUT ROWID` : table,
    ...indexes.map(
      (index) => `CREATE INDEX IF NOT EXISTS ${name}_by_${index.replaceAll(', ', '_')} ON ${name} (${index})`,
    ),
  ];
}
