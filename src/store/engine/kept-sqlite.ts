/**
 * One connection for all the ticks of a process. Opening one and preparing its statements costs more than an idle
 * tick's work, and two in one thread could wait for each other's lock.
 */
import { statSync } from 'node:fs';
import { stampOf } from '../../config/text-file.ts';
import type { Sql } from './sql.ts';
import { openSqlite } from './sqlite.ts';

export interface SqliteKeeper {
  /** To close what it gives is to hand it back. */
  open(path: string): Sql;
  close(): Promise<void>;
}

export function keepSqlite(): SqliteKeeper {
  let kept: { sql: Sql; files: string; users: number; stamp: string } | undefined;
  return {
    open(path) {
      // While it lay idle the file may have been moved, or overwritten by a backup.
      if (kept?.files !== filesOf(path) || (kept.users === 0 && kept.stamp !== stampOf(path))) {
        if (kept?.users === 0) void kept.sql.close();
        kept = { sql: openSqlite(path, 'write'), files: filesOf(path), users: 0, stamp: '' };
      }
      const own = kept;
      own.users++;
      return {
        ...own.sql,
        async close() {
          // As closing would, so that between ticks the file is whole without its log. It waits for no reader.
          if (own.users === 1) await own.sql.all('PRAGMA wal_checkpoint(PASSIVE)').catch(() => {});
          own.stamp = stampOf(path);
          if (--own.users === 0 && own !== kept) await own.sql.close();
        },
      };
    },
    close: async () => kept?.sql.close(),
  };
}

function filesOf(path: string): string {
  return ['', '-wal', '-shm'].map((end) => statSync(path + end, { throwIfNoEntry: false })?.ino).join();
}
