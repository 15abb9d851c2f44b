/**
 * Where what was told is kept. What concerns the jobs is in the store, so that one of several hosts tells it. What
 * concerns a host's own ticks is in a file of that host, since the store may be the very thing that is wrong.
 */
import { join } from 'node:path';
import type { Site } from '../manifest/site.ts';
import { NOTHING_TOLD, type Told } from '../record/told.ts';
import { type Backlog, takeBacklog } from '../store/backlog.ts';
import { readHostFile, writeHostFile } from '../store/host-files.ts';
import { lockFile } from '../store/locks/file-lock.ts';
import type { Store } from '../store/store.ts';
import { readTold, writeTold } from '../store/tables/alerts.ts';

export interface Memory {
  /** Keeps other ticks out until the message has left. Undefined when one of them is at it. */
  lock(): Promise<{ release(): Promise<void> } | undefined>;
  read(): Promise<Told>;
  /** Stores the result of a comparison. */
  take(told: Told): Promise<void>;
  write(told: Told): Promise<void>;
}

/** No lane can have this name. */
const LOCK = '.alerts';

export function storeMemory(store: Store, backlog: Backlog, now: number): Memory {
  return {
    lock: () => store.lock(LOCK, { holder: { since: now }, wait: 0 }),
    read: () => readTold(store.sql),
    take: (told) => takeBacklog(store.sql, backlog, told),
    write: (told) => store.sql.transaction((tx) => writeTold(tx, told)),
  };
}

export function hostMemory(site: Site): Memory {
  const write = async (told: Told) => writeHostFile(site, 'alerts.json', told);
  return {
    lock: () => lockFile(join(site.runtimeDir, 'alerts.json'), site.lock, 0),
    read: async () => readHostFile(site, 'alerts.json') ?? NOTHING_TOLD,
    take: write,
    write,
  };
}
