/** A job's counts since the store began. They are kept apart from the history, so that pruning lowers none. */
import { SECOND } from '../time/duration.ts';
import { durationOf, type StoredRecord } from './record.ts';

export interface Totals {
  /** By `OUTCOME reason`. */
  records: Record<string, number>;
  /** How many calls took longer than the bound before, and no longer than their own. The last has no bound. */
  calls: number[];
  callsMs: number;
}

/** In seconds. Stored counts go by position, so these never change. */
export const DURATION_BOUNDS = [0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, Infinity];

export const NO_TOTALS: Totals = { records: {}, calls: DURATION_BOUNDS.map(() => 0), callsMs: 0 };

export function counted({ records, calls, callsMs }: Totals, record: StoredRecord): Totals {
  const key = `${record.outcome} ${record.reason}`;
  const duration = record.attempts > 0 ? durationOf(record) : null;
  const bucket = duration === null ? -1 : DURATION_BOUNDS.findIndex((bound) => duration <= bound * SECOND);
  return {
    records: { ...records, [key]: (records[key] ?? 0) + 1 },
    calls: calls.map((count, index) => (index === bucket ? count + 1 : count)),
    callsMs: callsMs + (duration ?? 0),
  };
}
