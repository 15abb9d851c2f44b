import { version } from '../../../package.json';
import type { Site } from '../../config/site.ts';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import { first, type Queries, type Sql } from '../engine/sql.ts';
import { readMeta, writeMeta } from '../tables/meta.ts';
import { type ColumnType, MIGRATIONS, type Table } from './migrations.ts';

const TYPES: Record<Sql['engine'], Record<ColumnType, string>> = {
  sqlite: { id: 'INTEGER PRIMARY KEY AUTOINCREMENT', key: 'TEXT', integer: 'BIGINT', text: 'TEXT' },
  mysql: {
    id: 'BIGINT PRIMARY KEY AUTO_INCREMENT',
    key: 'VARCHAR(255)',
    integer: 'BIGINT',
    text: 'MEDIUMTEXT',
  },
};

const HAS_META = {
  sqlite: "SELECT 1 FROM sqlite_master WHERE name = 'dispatch_meta'",
  mysql:
    "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'dispatch_meta'",
};

/** How many migrations the store has had. It refuses a store of another manifest or of too new a release. */
export async function checkFormat(queries: Queries, engine: Sql['engine'], site: Site): Promise<number> {
  if (!(await first(queries, HAS_META[engine]))) return 0;
  const format = Number((await readMeta(queries, 'format')) ?? 0);
  if (format === 0) return 0;

  const oldest = (await readMeta(queries, 'oldest_release')) ?? version;
  if (rankOf(version) < rankOf(oldest)) {
    throw new ExpectedError(
      `The store needs dispatch ${oldest} or later, and this is ${version}. Upgrade it.`,
    );
  }
  const owner = await readMeta(queries, 'manifest');
  if (site.isNamed && owner !== site.name) {
    throw new InputError(
      `The store belongs to the manifest "${owner}", not "${site.name}". Give each its own.`,
    );
  }
  return format;
}

/** The caller keeps other processes out. MySQL commits each table as it goes, so every step can be repeated. */
export async function migrate(queries: Queries, engine: Sql['engine'], site: Site): Promise<void> {
  const format = await checkFormat(queries, engine, site);
  for (const [index, { tables, oldestRelease }] of MIGRATIONS.entries()) {
    if (index < format) continue;
    for (const statement of tables.flatMap((table) => definitionOf(table, engine)))
      await queries.run(statement);
    if (index === 0) {
      await writeMeta(queries, 'manifest', site.name);
      await writeMeta(queries, 'store_id', crypto.randomUUID());
      await writeMeta(queries, 'revision', '0');
    }
    await writeMeta(queries, 'oldest_release', oldestRelease);
    await writeMeta(queries, 'format', String(index + 1));
  }
}

function definitionOf({ name, columns, key, unique, indexes = [] }: Table, engine: Sql['engine']): string[] {
  const parts = Object.entries(columns).map(([column, type]) => `\`${column}\` ${TYPES[engine][type]}`);
  if (key) parts.push(`PRIMARY KEY (${key})`);
  if (unique) parts.push(`UNIQUE (${unique})`);
  if (engine === 'mysql') {
    parts.push(...indexes.map((index) => `INDEX (${index})`));
    // A binary collation keeps two jobs apart whose names differ only in case.
    return [
      `CREATE TABLE IF NOT EXISTS ${name} (${parts.join(', ')}) ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin`,
    ];
  }
  return [
    `CREATE TABLE ${name} (${parts.join(', ')})${key ? ' WITHOUT ROWID' : ''}`,
    ...indexes.map((index) => `CREATE INDEX ${name}_by_${index.replaceAll(', ', '_')} ON ${name} (${index})`),
  ];
}

function rankOf(release: string): number {
  return release.split('.', 3).reduce((rank, part) => rank * 10_000 + Number.parseInt(part, 10), 0);
}
