import { jsonOf, type RecordJson } from '../record/json.ts';
import type { Sql } from '../store/engine/sql.ts';
import type { Write } from '../store/ledger.ts';

/**
 * A pass's writes, in order. Skips and the end of one call commit with the claim of the next, which follows at
 * once, so that a job costs one sync of the disk. A record is reported only when it has committed.
 */
export interface Journal {
  defer(write: Write): void;
  /** Commits what was deferred, and then `last`. False when `last` was overtaken. */
  commit(last?: Write): Promise<boolean>;
}

export function openJournal(sql: Sql, report: (record: RecordJson) => Promise<void>): Journal {
  const deferred: Write[] = [];
  return {
    defer: (write) => void deferred.push(write),
    async commit(last) {
      if (!last && deferred.length === 0) return true;
      const stored = await sql.transaction(async (tx) => {
        const results = [];
        for (const write of last ? [...deferred, last] : deferred) results.push(await write(tx));
        return results;
      });
      deferred.length = 0;
      for (const record of stored.flatMap((records) => records ?? [])) await report(jsonOf(record));
      return stored.at(-1) !== undefined;
    },
  };
}
