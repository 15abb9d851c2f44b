import { jsonOf, type RecordJson } from '../record/json.ts';
import type { StoredRecord } from '../record/record.ts';
import { slotsAfter, timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findMissed } from '../store/tables/missed.ts';
import { formatInstant } from '../time/zone.ts';
import { findObstacle } from './obstacle.ts';

/** A record, with what else the store knows of it. */
export interface ExplainedRecord extends RecordJson {
  /** Why it was skipped, in words. For a misfire, that is what kept the tick away. */
  cause: string | null;
  /** Those of its slots that should have run. */
  missed: { slots: number; first: string; last: string } | null;
  /** Of a record of several slots, those before the last, or the first alone if they are many. */
  first_slots: string[];
}

const MOST_LISTED = 8;

export async function explainRecord(
  queries: Queries,
  record: StoredRecord,
  now: number,
): Promise<ExplainedRecord> {
  const { slot, firstAt, count, outcome, reason, lane, timezone } = record;
  const shown = (instant: number) => formatInstant(instant, timezone);
  const missed = outcome === 'PASS' ? undefined : await findMissed(queries, record);
  const earlier: number[] = [];
  const listed = (count ?? 1) > MOST_LISTED ? 1 : MOST_LISTED;
  if (slot && firstAt !== null && (count ?? 1) > 1) {
    for (const at of slotsAfter(timetableOf(record), firstAt - 1, slot.at - 1))
      if (earlier.push(at) === listed) break;
  }
  const due = earlier[0] ?? slot?.due;
  const obstacle =
    reason === 'misfire' && due ? await findObstacle(queries, { due, lane, timezone }, now) : undefined;
  return {
    ...jsonOf(record),
    cause: obstacle?.cause ?? record.cause,
    missed: missed
      ? { slots: missed.count, first: shown(missed.firstAt), last: shown(missed.slot.at) }
      : null,
    first_slots: earlier.map(shown),
  };
}
