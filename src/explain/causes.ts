import { jsonOf, type RecordJson } from '../record/json.ts';
import { hasSlot, type RunWithResult } from '../record/run.ts';
import { firstSlotOf, slotsOf } from '../record/span.ts';
import type { Queries } from '../store/engine/sql.ts';
import { formatInstant } from '../time/zone.ts';
import { findObstacle } from './obstacle.ts';

/** A record, with what else the store knows of it. */
export interface ExplainedRecord extends RecordJson {
  /** Why it was skipped, in words. For a misfire, that is what kept the tick away. */
  cause: string | null;
  /** Its slots, if they should have run. */
  missed: { slots: number; first: string; last: string } | null;
  /** Of a record of several slots, those before the last, or the first alone if they are many. */
  first_slots: string[];
}

const MOST_LISTED = 8;

export async function explainRecord(
  queries: Queries,
  run: RunWithResult,
  now: number,
): Promise<ExplainedRecord> {
  const { result, count, lane, timezone } = run;
  const cause = result.startedAt === undefined ? (run.cause ?? null) : null;
  const record = { ...jsonOf(run), cause, missed: null, first_slots: [] };
  if (!hasSlot(run)) return record;

  const shown = (instant: number) => formatInstant(instant, timezone);
  const first = firstSlotOf(run);
  const earlier = count > MOST_LISTED ? [first] : [...slotsOf(run, 0, run.slot.at - 1)];
  const obstacle =
    result.reason === 'misfire'
      ? await findObstacle(queries, { due: first.due, lane, timezone }, now)
      : undefined;
  return {
    ...record,
    cause: obstacle?.cause ?? cause,
    missed:
      run.state === 'missed' ? { slots: count, first: shown(first.at), last: shown(run.slot.at) } : null,
    first_slots: earlier.map(({ at }) => shown(at)),
  };
}
