/** The years that came from KASI, and how the last sync went. */
import type { HolidayYear } from '../../calendar/holidays.ts';
import { type Queries, write } from '../engine/sql.ts';
import { readJsonMeta, writeJsonMeta } from './meta.ts';

export interface SyncState {
  attemptedAt: number;
  succeededAt: number | null;
  /** Why the last attempt failed, if it did. */
  error: string | null;
}

export async function writeYear(tx: Queries, year: number, names: HolidayYear, now: number): Promise<void> {
  await write(tx, 'REPLACE', 'dispatch_holidays', { year, synced_at: now, data: JSON.stringify(names) });
}

export function readSyncState(queries: Queries): Promise<SyncState | undefined> {
  return readJsonMeta(queries, 'kasi');
}

export function writeSyncState(queries: Queries, state: SyncState): Promise<void> {
  return writeJsonMeta(queries, 'kasi', state);
}
