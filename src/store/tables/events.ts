/**
 * What happened once, and may leave no state that `status` could find. A notice is shown for a while. The other two
 * kinds wait for the alerts, which delete them.
 */
import type { Failures, MissedSlots } from '../../record/problem.ts';
import { type Queries, write } from '../engine/sql.ts';

export interface Notice {
  code: 'store-went-back' | 'store-replaced' | 'rename-unclear' | 'schedule-changed';
  message: string;
}

interface Events {
  notice: Notice;
  missed: MissedSlots;
  /** The failures that a PASS has ended. */
  recovery: Failures;
}

export type StoredEvent<Kind extends keyof Events> = Events[Kind] & { id: number; at: number };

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
  const rows = await queries.all<{ id: number; at: number; data: string }>(
    'SELECT id, at, data FROM dispatch_events WHERE kind = ? AND at > ? ORDER BY id',
    kind,
    since,
  );
  return rows.map(({ id, at, data }) => ({ ...JSON.parse(data), id, at }));
}

export async function deleteEvents(tx: Queries, events: { id: number }[]): Promise<void> {
  for (const { id } of events) await tx.run('DELETE FROM dispatch_events WHERE id = ?', id);
}
