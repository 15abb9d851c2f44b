/**
 * Where the alerts keep their state. What concerns the jobs is in the store, so that one of several hosts sends it.
 * What concerns a host's own ticks is in a file of that host, since the store may be the very thing that is wrong.
 */
import { join } from 'node:path';
import type { Site } from '../manifest/site.ts';
import { type AlertState, DEFAULT_CHANNEL, NO_ALERTS } from '../record/alerts.ts';
import { readHostFile, writeHostFile } from '../store/host-files.ts';
import { lockFile } from '../store/locks/file-lock.ts';
import { ALERTS_LOCK } from '../store/locks/hold.ts';
import type { Store } from '../store/store.ts';
import { deleteAlertState, readAlertState, writeAlertState } from '../store/tables/alerts.ts';
import { type AlertsEvent, addEvent, deleteEvents } from '../store/tables/events.ts';
import { notesLeftIn } from './lines.ts';

export interface Memory {
  /** Keeps other ticks out until the message has left. Undefined if one of them holds the lock. */
  lock(): Promise<{ release(): Promise<void> } | undefined>;
  read(): Promise<AlertState>;
  /** Writes the result of a comparison, and deletes the events that went into it. */
  writeCompared(state: AlertState): Promise<void>;
  write(state: AlertState): Promise<void>;
}

export function storeMemory(store: Store, channel: string, finished: AlertsEvent[], now: number): Memory {
  const { sql } = store;
  return {
    lock: () => lockChannel(store, channel, now),
    read: () => readAlertState(sql, channel),
    // One transaction, so that after a crash each event is either still news, or in what is to be sent.
    writeCompared: (state) =>
      sql.transaction(async (tx) => {
        await deleteEvents(tx, finished);
        await writeAlertState(tx, channel, state);
      }),
    write: (state) => writeAlertState(sql, channel, state),
  };
}

export function hostMemory(site: Site): Memory {
  const write = async (state: AlertState) => writeHostFile(site, 'alerts.json', state);
  return {
    lock: () => lockFile(join(site.runtimeDir, 'alerts.json'), site.lock, 0),
    read: async () => readHostFile(site, 'alerts.json') ?? NO_ALERTS,
    writeCompared: write,
    write,
  };
}

/** For a channel that has left the manifest. What it had yet to hear goes to the channels that its jobs have now. */
export async function retireChannel(store: Store, channel: string, now: number): Promise<void> {
  const lock = await lockChannel(store, channel, now);
  if (!lock) return;
  await store.sql
    .transaction(async (tx) => {
      for (const note of notesLeftIn(await readAlertState(tx, channel)))
        await addEvent(tx, 'note', { note }, now);
      await deleteAlertState(tx, channel);
    })
    .finally(lock.release);
}

function lockChannel(store: Store, channel: string, now: number) {
  const name = channel === DEFAULT_CHANNEL ? ALERTS_LOCK : `${ALERTS_LOCK}.${channel}`;
  return store.lock(name, { holder: { since: now }, wait: 0 });
}
