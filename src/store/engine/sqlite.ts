import { closeSync, linkSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import Database from 'better-sqlite3';
import { openPrivate } from '../../config/runtime-dir.ts';
import { codeOf } from '../../errors/cause.ts';
import { type Queries, type Sql, StoreError, takingTurns } from './sql.ts';

export const IN_MEMORY = ':memory:';

/** The driver's JavaScript is in the bundle, so it has to be told where its compiled half is. */
const BINDING = 'better-sqlite3/build/Release/better_sqlite3.node';

/** Builds the file aside and links it into place, so that an empty `dispatch.db` can only mean damage. */
export function createSqlite(path: string): void {
  const draft = `${path}.${process.pid}.new`;
  try {
    closeSync(openPrivate(draft));
    const database = connect(draft);
    database.pragma('journal_mode = WAL');
    database.close();
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw explain(path, error);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function openSqlite(path: string, access: 'read' | 'write'): Sql {
  const attempt = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw explain(path, error);
    }
  };
  const database = attempt(() => {
    if (path !== IN_MEMORY && statSync(path).size === 0) {
      throw Object.assign(new Error('the file is empty'), { code: 'SQLITE_CORRUPT' });
    }
    const opened = connect(path);
    // FULL, since a claim must survive a power cut. A read-only handle would leave WAL files behind.
    opened.pragma(access === 'write' ? 'synchronous = FULL' : 'query_only = ON');
    return opened;
  });

  const statements = new Map<string, Database.Statement>();
  const prepared = (text: string) => {
    const statement = statements.get(text) ?? database.prepare(text);
    statements.set(text, statement);
    return statement;
  };
  const queries: Queries = {
    all: async <Row>(text: string, ...values: unknown[]) =>
      attempt(() => prepared(text).all(values) as Row[]),
    run: async (text, ...values) => {
      const { changes, lastInsertRowid } = attempt(() => prepared(text).run(values));
      return { changes, id: Number(lastInsertRowid) };
    },
  };
  return takingTurns('sqlite', queries, () => database.close());
}

function connect(path: string): Database.Database {
  const nativeBinding = createRequire(import.meta.url)(BINDING);
  return new Database(path, { nativeBinding, fileMustExist: path !== IN_MEMORY, timeout: 10_000 });
}

function explain(path: string, error: unknown): StoreError {
  const code = codeOf(error) ?? '';
  const fix = /CORRUPT|NOTADB/.test(code)
    ? 'it is damaged, so restore a backup, or move it aside to start with no history and no controls'
    : /FULL|IOERR|ENOSPC/.test(code)
      ? 'the disk may be full, so free some space, and the next tick will go on'
      : /DLOPEN|MODULE_NOT_FOUND/.test(code)
        ? 'run `npm rebuild better-sqlite3` with this Node'
        : 'run `dispatch doctor`';
  return new StoreError(path, error, fix);
}
