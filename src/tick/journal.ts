import type { Site } from '../manifest/site.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import type { Queries, Sql } from '../store/engine/sql.ts';
import { readHostFile, type UnsavedEnd, writeHostFile } from '../store/host-files.ts';
import type { Write } from '../store/ledger.ts';

/**
 * A round's writes, in order. Skips and the end of one call commit with the claim of the next, which follows at
 * once, so that a job costs one sync of the disk. A record is reported when it has committed.
 */
export interface Journal {
  /** `end` is given with the write that ends a call. */
  defer(write: Write, end?: UnsavedEnd): void;
  /** Commits what was deferred, then `last`, and then `along` if `last` was written. False when another process came before `last`. */
  commit(last?: Write, along?: Write): Promise<boolean>;
  /** Commits the rest. If the store fails, the ends of calls go to the log, and to a file for the next round. */
  close(): Promise<void>;
}

const MAX_UNSAVED = 100;

export function openJournal(sql: Sql, site: Site, report: (record: RecordJson) => Promise<void>): Journal {
  let deferred: Write[] = [];
  let ends: UnsavedEnd[] = [];

  const commit = async (last?: Write, along?: Write) => {
    if (!last && deferred.length === 0) return true;
    const results = await sql.transaction(async (tx) => {
      const written = [];
      for (const write of deferred) written.push(await write(tx));
      if (last) written.push(await together(last, along)(tx));
      return written;
    });
    deferred = [];
    ends = [];
    for (const run of results.flatMap((runs) => runs ?? [])) await report(jsonOf(run));
    return results.at(-1) !== undefined;
  };

  return {
    defer(write, end) {
      deferred.push(write);
      if (end) ends.push(end);
    },
    commit,
    async close() {
      try {
        await commit();
      } catch (error) {
        for (const { ended } of ends) await report(jsonOf(ended));
        if (ends.length > 0) keepUnsaved(site, ends);
        throw error;
      }
    },
  };
}

/** `second` is written only if `first` is. */
export function together(first: Write, second: Write | undefined): Write {
  return async (tx: Queries) => {
    const runs = await first(tx);
    if (runs) await second?.(tx);
    return runs;
  };
}

function keepUnsaved(site: Site, ends: UnsavedEnd[]): void {
  try {
    const all = [...(readHostFile(site, 'unsaved.json') ?? []), ...ends];
    writeHostFile(site, 'unsaved.json', all.slice(-MAX_UNSAVED));
  } catch {
    // The disk is full. The next round finds the claim, and records the run as unknown.
  }
}
