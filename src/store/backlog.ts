/** What ticks have written for the alerts since the last comparison. */
import type { Interval } from '../calendar/blackout.ts';
import type { MissedRecord } from '../record/job-state.ts';
import type { Told } from '../record/told.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import type { Queries, Sql } from './engine/sql.ts';
import { markQueueSeen, type Recovery, readQueue, writeTold } from './tables/alerts.ts';
import { markMissedSeen, readUnseenMissed } from './tables/missed.ts';
import { lastAcceptedTick } from './tables/ticks.ts';

export interface Backlog {
  recoveries: Recovery[];
  missed: MissedRecord[];
  /** From the last tick that did its work to this one. Only looked up when slots were missed. */
  silence: Interval | undefined;
  ids: { queue: number[]; missed: number[] };
}

export async function readBacklog(queries: Queries, startedAt: number): Promise<Backlog> {
  const [queue, missed] = [await readQueue(queries), await readUnseenMissed(queries)];
  const minute = floorTo(startedAt, MINUTE);
  const before = missed.length > 0 ? await lastAcceptedTick(queries, minute - 1) : undefined;
  return {
    recoveries: queue.recoveries,
    missed,
    silence: before === undefined ? undefined : { from: before, until: startedAt },
    ids: { queue: queue.ids, missed: missed.map(({ id }) => id) },
  };
}

/** One transaction, so that after a crash each row is either still in the backlog or in what is to be told. */
export function takeBacklog(sql: Sql, { ids }: Backlog, told: Told): Promise<void> {
  return sql.transaction(async (tx) => {
    await markQueueSeen(tx, ids.queue);
    await markMissedSeen(tx, ids.missed);
    await writeTold(tx, told);
  });
}
