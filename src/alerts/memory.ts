/**
 * Where the alerts keep their state. What concerns the jobs is in the store, so that one of several hosts sends it.
 * What concerns a host's own ticks is in a file of that host, since the store may be the very thing that is wrong.
 */
import { join } from 'node:path';
import { readAlertState } from '../health/facts.ts';
import type { Site } from '../manifest/site.ts';
import { type AlertState, NO_ALERTS } from '../record/alerts.ts';
import { readHostFile, writeHostFile } from '../store/host-files.ts';
import { lockFile } from '../store/locks/file-lock.ts';
import { ALERTS_LOCK } from '../store/locks/hold.ts';
import type { Store } from '../store/store.ts';
import { deleteEvents } from '../store/tables/events.ts';
import { writeJsonMeta } from '../store/tables/meta.ts';
import type { News } from './news.ts';

export interface Memory {
  /** Keeps other ticks out until the message has left. Undefined when one of them is at it. */
  lock(): Promise<{ release(): Promise<void> } | undefined>;
  read(): Promise<AlertState>;
  /** Stores the result of a comparison. */
  take(state: AlertState): Promise<void>;
  write(state: AlertState): Promise<void>;
}

export function storeMemory(store: Store, { recoveries, missed }: News, now: number): Memory {
  const { sql } = store;
  return {
    lock: () => store.lock(ALERTS_LOCK, { holder: { since: now }, wait: 0 }),
    read: () => readAlertState(sql),
    // One transaction, so that after a crash each event is either still news, or in what is to be sent.
    take: (state) =>
      sql.transaction(async (tx) => {
        await deleteEvents(tx, [...recoveries, ...missed]);
        await writeJsonMeta(tx, 'alerts', state);
      }),
    write: (state) => writeJsonMeta(sql, 'alerts', state),
  };
}

export function hostMemory(site: Site): Memory {
  const write = async (state: AlertState) => writeHostFile(site, 'alerts.json', state);
  return {
    lock: () => lockFile(join(site.runtimeDir, 'alerts.json'), site.lock, 0),
    read: async () => readHostFile(site, 'alerts.json') ?? NO_ALERTS,
    take: write,
    write,
  };
}
