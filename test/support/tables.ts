import Database from 'better-sqlite3';
import { run } from '../../ops/demo/database.ts';

/** Every row of a project's store, by table: the one at a `url`, or else its SQLite file. */
export async function readTables(project, url) {
  const file = url ? undefined : new Database(project.path('.runtime/dispatch.db'));
  const all = async (text) => (url ? run(url, text) : file.prepare(text).all());
  try {
    const tables = {};
    for (const [name] of (await all(LIST_TABLES[engineOf(url)])).map(Object.values))
      tables[name] = await all(`SELECT * FROM ${name}`);
    return tables;
  } finally {
    file?.close();
  }
}

const LIST_TABLES = {
  sqlite: "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'dispatch%'",
  mysql: 'SHOW TABLES',
  postgres: "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
};

export function engineOf(url) {
  if (!url) return 'sqlite';
  return url.startsWith('postgres') ? 'postgres' : 'mysql';
}

/** The format that a store's tables give. */
export function formatOf({ dispatch_meta }) {
  return Number(dispatch_meta.find(({ name }) => name === 'format').value);
}
