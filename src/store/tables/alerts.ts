/**
 * What the alerts have told, and a queue of the records with which a job began to fail or recovered. The queue
 * is what shows a failure that came and went between two comparisons. Release 1.0.0 sends all that is in it, so
 * a row stays until it has been told, and a rollback loses nothing.
 */
import type { StoredRecord } from '../../record/record.ts';
import { NOTHING_TOLD, type Told } from '../../record/told.ts';
import { first, type Queries, write } from '../engine/sql.ts';
import { fromData, type RecordFields } from './record-data.ts';

/** Consecutive runs that failed. */
export interface Streak<Record = StoredRecord> {
  last: Record;
  count: number;
  since: number;
}

export interface Recovery {
  record: StoredRecord;
  /** Absent when release 1.0.0 has told of it already. */
  streak: Streak | undefined;
}

type Queued = RecordFields & { streak?: Streak<RecordFields> | undefined };

/** The queue, like a job's last failure, has only what release 1.0.0 showed of a record. */
export function fromFields(record: RecordFields): StoredRecord {
  return fromData({ record, schedule: '', cause: null });
}

/** In `leased_until`, where release 1.0.0 reads it as no lease. */
const SEEN = -1;

export async function queueAlert(tx: Queries, queued: Queued, now: number): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_alerts', { at: now, leased_until: 0, data: JSON.stringify(queued) });
}

/** What no comparison has seen. A failure that has no recovery yet needs no row to be found. */
export async function readQueue(queries: Queries): Promise<{ ids: number[]; recoveries: Recovery[] }> {
  const rows = await queries.all<{ id: number; data: string }>(
    'SELECT id, data FROM dispatch_alerts WHERE leased_until <> ? ORDER BY id',
    SEEN,
  );
  const [recoveries, failures] = [[] as Recovery[], new Map<string, Streak>()];
  for (const { data } of rows) {
    const { streak, ...fields }: Queued = JSON.parse(data);
    const record = fromFields(fields);
    if (record.outcome === 'FAIL') {
      failures.set(record.jobId, { last: record, count: 1, since: record.startedAt ?? 0 });
    } else {
      const ended = streak ? { ...streak, last: fromFields(streak.last) } : failures.get(record.jobId);
      recoveries.push({ record, streak: ended });
    }
  }
  return { ids: rows.map(({ id }) => id), recoveries };
}

export async function markQueueSeen(tx: Queries, ids: number[]): Promise<void> {
  for (const id of ids) await tx.run('UPDATE dispatch_alerts SET leased_until = ? WHERE id = ?', SEEN, id);
}

export async function readTold(queries: Queries): Promise<Told> {
  const row = await first<{ data: string }>(queries, 'SELECT data FROM dispatch_told');
  return row ? JSON.parse(row.data) : NOTHING_TOLD;
}

export async function writeTold(tx: Queries, told: Told): Promise<void> {
  await write(tx, 'REPLACE', 'dispatch_told', { name: 'alerts', data: JSON.stringify(told) });
  if (told.waitingSince === undefined)
    await tx.run('DELETE FROM dispatch_alerts WHERE leased_until = ?', SEEN);
}
