/** One connection for all the ticks of a process. Opening one and preparing its statements is a fifth of an idle minute. */
import { statSync } from 'node:fs';
import { stampOf } from '../../env/text-file.ts';
import type { Sql } from './sql.ts';
import { openSqlite } from './sqlite.ts';

export interface SqliteKeeper {
  /** To close what it gives is to hand it back. */
  open(path: string): Promise<Sql>;
  close(): Promise<void>;
}

export function keepSqlite(): SqliteKeeper {
  let kept: { sql: Sql; files: string; users: number; stamp: string } | undefined;
  return {
    async open(path) {
      // While it lay idle the file may have been moved, or overwritten by a backup.
      if (kept?.files !== filesOf(path) || (kept.users === 0 && kept.stamp !== stampOf(path))) {
        const stale = kept;
        kept = undefined;
        if (stale?.users === 0) await stale.sql.close();
        kept = { sql: await openSqlite(path, 'write'), files: filesOf(path), users: 0, stamp: '' };
      }
      const own = kept;
      own.users++;
      return {
        ...own.sql,
        async close() {
          if (own.users === 1) await rest(own.sql).catch(() => {});
          own.stamp = stampOf(path);
          if (--own.users === 0 && own !== kept) await own.sql.close();
        },
      };
    },
    close: async () => kept?.sql.close(),
  };
}

/** As closing would: between ticks the file is whole without its log, and its pages take no memory. */
async function rest(sql: Sql): Promise<void> {
  // Any other mode would wait for readers.
  await sql.all('PRAGMA wal_checkpoint(PASSIVE)');
  await sql.run('PRAGMA shrink_memory');
}

function filesOf(path: string): string {
  return ['', '-wal', '-shm'].map((end) => statSync(path + end, { throwIfNoEntry: false })?.ino).join();
}
