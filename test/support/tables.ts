import Database from 'better-sqlite3';
import { createConnection } from 'mysql2/promise';

/** Every row of a project's store, by table: the one at a MySQL `url`, or else its SQLite file. */
export async function readTables(project, url) {
  const store = url
    ? await createConnection({ uri: url, allowPublicKeyRetrieval: true })
    : new Database(project.path('.runtime/dispatch.db'));
  const all = async (text) => (url ? (await store.query(text))[0] : store.prepare(text).all());
  try {
    const names = await all(
      url ? 'SHOW TABLES' : "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'dispatch%'",
    );
    const tables = {};
    for (const [name] of names.map(Object.values)) tables[name] = await all(`SELECT * FROM ${name}`);
    return tables;
  } finally {
    await (url ? store.end() : store.close());
  }
}

/** The format that a store's tables give. */
export function formatOf({ dispatch_meta }) {
  return Number(dispatch_meta.find(({ name }) => name === 'format').value);
}
