/** A slot that moved has two times, and can be asked about by either. */
import { covers, type Interval } from '../calendar/blackout.ts';
import { firstDueAfter, lastDueBy, leadDueAt } from '../plan/due.ts';
import { nextSlot, previousSlot } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { listRuns } from '../store/tables/runs.ts';
import type { Question } from './question.ts';

/** A job whose slots move has at most one a day. */
const MAX_RECORDS = 1000;

/** The span that holds the own instant of the slot that is meant. A slot's own time outranks another's due time. */
export async function ownSpanOf(queries: Queries, question: Question): Promise<Interval> {
  const { id, current, timetable, span } = question;
  if (nextSlot(timetable, span.from - 1, span.until - 1) !== undefined) return span;

  const { runs } = await listRuns(queries, { job: id, since: span.from, limit: MAX_RECORDS });
  const moved = runs.filter(({ slot }) => slot && slot.at !== slot.due && covers(span, slot.due));
  const recorded = (moved.find(({ reason }) => reason !== 'merged') ?? moved[0])?.slot;
  if (recorded) return spanAt(recorded.at);

  const coming = current?.job.move && firstDueAfter(current.job, span.from - 1, current.rules);
  return coming && coming.due < span.until ? spanAt(leadDueAt(current.job, coming, current.rules).at) : span;
}

/** The span of the slot that fell due last. */
export function latestSpanOf({ current, timetable, now }: Omit<Question, 'span'>): Interval {
  if (!current) return spanAt(previousSlot(timetable, now) ?? now);
  const last = lastDueBy(current.job, now, current.rules);
  return spanAt(last ? leadDueAt(current.job, last, current.rules).at : now);
}

function spanAt(instant: number): Interval {
  return { from: instant, until: instant + 1 };
}
