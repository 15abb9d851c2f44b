/**
 * What happened once, and may leave no state that `status` could find. A notice is shown for a while. The other
 * kinds wait for the alerts, which delete them.
 */
import type { Note } from '../../record/alerts.ts';
import type { Failures, MissedSlots } from '../../record/problem.ts';
import type { Run } from '../../record/run.ts';
import { type Queries, write } from '../engine/sql.ts';

export interface Notice {
  code: 'store-went-back' | 'store-replaced' | 'rename-unclear' | 'schedule-changed';
  message: string;
  /** The job whose channels hear of it. */
  jobId?: string;
}

interface Events {
  notice: Notice;
  missed: MissedSlots;
  /** The failures that a PASS has ended. */
  recovery: Failures;
  /** Of a job that has `on_pass`. */
  pass: { last: Run };
  /** Without a `channel`, it is for the channels of its job. */
  note: { note: Note; channel?: string };
}

export type StoredEvent<Kind extends keyof Events> = Events[Kind] & { id: number; at: number };

/** One of those that wait for the alerts. */
export type AlertsEvent = { [Kind in keyof Events]: StoredEvent<Kind> & { kind: Kind } }[Exclude<
  keyof Events,
  'notice'
>];

export async function addEvent<Kind extends keyof Events>(
  tx: Queries,
  kind: Kind,
  event: Events[Kind],
  at: number,
): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_events', { kind, at, data: JSON.stringify(event) });
}

/** Oldest first. */
export async function readEvents<Kind extends keyof Events>(
  queries: Queries,
  kind: Kind,
  since = 0,
): Promise<StoredEvent<Kind>[]> {
  const text = 'SELECT id, at, data FROM dispatch_events WHERE kind = ? AND at > ? ORDER BY id';
  const rows = await queries.all<{ id: number; at: number; data: string }>(text, kind, since);
  return rows.map(({ id, at, data }) => ({ ...JSON.parse(data), id, at }));
}

/** Oldest first. */
export async function readAlertsEvents(queries: Queries): Promise<AlertsEvent[]> {
  const rows = await queries.all<{ id: number; kind: string; at: number; data: string }>(
    "SELECT id, kind, at, data FROM dispatch_events WHERE kind <> 'notice' ORDER BY id",
  );
  return rows.map(({ data, ...columns }) => ({ ...JSON.parse(data), ...columns }));
}

export async function deleteEvents(tx: Queries, events: { id: number }[]): Promise<void> {
  for (const { id } of events) await tx.run('DELETE FROM dispatch_events WHERE id = ?', id);
}
