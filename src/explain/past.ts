/** What the store knows of a past slot. It outranks today's manifest. */
import { covers } from '../calendar/blackout.ts';
import { judgedUpTo } from '../plan/cursor.ts';
import { jsonOf } from '../record/json.ts';
import type { StoredRecord } from '../record/record.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { isInDoubt } from '../record/unsettled.ts';
import { nextSlot, type Timetable, timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { isClaimed } from '../store/tables/claims.ts';
import { openCalls } from '../store/tables/pending.ts';
import { findPeriod } from '../store/tables/periods.ts';
import { findRun, findRunBefore } from '../store/tables/runs.ts';
import { formatInstant } from '../time/zone.ts';
import { findObstacle } from './obstacle.ts';
import { type Answer, type Question, slotToday } from './question.ts';

/** Undefined when the slot is still to come. */
export async function explainPast(queries: Queries, question: Question): Promise<Answer | undefined> {
  const { id, state, span, now } = question;
  const slotIn = (table: Timetable) => nextSlot(table, span.from - 1, span.until - 1);
  const own = slotIn(question.timetable);
  const slot = own === undefined ? undefined : slotToday(question, own);
  // A slot that moved back is judged before its own instant.
  if (Math.min(span.from, slot?.due ?? Infinity) > now && span.from > (state.cursor?.upTo ?? 0))
    return undefined;

  for (const { record } of await openCalls(queries)) {
    const { jobId, host } = record;
    if (jobId !== id || !record.slot || !covers(span, record.slot.at)) continue;
    const summary = `Its call began at ${jsonOf(record).started_at} on ${host}, and has no result yet.`;
    return { answer: 'running', summary, slot: record.slot };
  }

  const record = await findRun(queries, id, span.from, span.until - 1);
  if (record?.slot) {
    const timetable = timetableOf(record);
    const at = nextSlot(timetable, Math.max(span.from, record.firstAt ?? record.slot.at) - 1, span.until - 1);
    if (at === undefined) return notDue(timetable);
    const recorded = at === record.slot.at ? record.slot : slotAt(at);
    return {
      slot: recorded,
      record,
      timetable,
      ...(await readRecord(queries, question, record, recorded.due)),
    };
  }

  if (slot && slot.due > now) return undefined;
  const disabled =
    slot && (await findPeriod(queries, 'disabled', id, { from: slot.due, until: slot.due + 1 }));
  if (disabled) {
    const since = formatInstant(disabled.starts_at, question.timetable.timezone);
    return {
      slot,
      answer: 'disabled',
      summary: `It did not run: the job or the dispatcher was disabled, since ${since}.`,
    };
  }

  // Every judged slot has a record, so where there is none, the schedule of that time had no slot.
  const isJudged = (state.cursor ? judgedUpTo(state.cursor) : 0) >= (own ?? span.from);
  const before = isJudged ? await findRunBefore(queries, id, span.from) : undefined;
  if (before && slotIn(timetableOf(before)) === undefined) return notDue(timetableOf(before));
  if (slot === undefined) return notDue(question.timetable);
  return { slot, ...(await withoutRecord(queries, question, slot, isJudged)) };
}

async function readRecord(
  queries: Queries,
  question: Question,
  record: StoredRecord,
  due: number,
): Promise<Answer> {
  const { outcome, reason, started_at, error, lane } = jsonOf(record);
  const source = record.settledBy ? ", by the guard's receipt" : '';
  if (outcome === 'PASS')
    return {
      answer: 'ran',
      summary: `It ran at ${started_at}, and passed${source}${error ? `; ${error}` : ''}.`,
    };
  if (isInDoubt(record) || reason === 'abandoned') {
    const summary = `It was sent at ${started_at}, and nobody knows whether it ran (${reason}${source}): ${error}. The API's own log may say.`;
    return { answer: 'ran', isUnknown: true, summary };
  }
  if (outcome === 'FAIL')
    return {
      answer: 'ran',
      summary: `It was tried at ${started_at}, and failed (${reason}${source}): ${error}.`,
    };
  const cause =
    record.cause ??
    error ??
    (reason === 'maintenance' ? 'the fence was closed' : 'its handler was still running');
  const obstacle = reason === 'misfire' ? await explainObstacle(queries, question, due, lane) : undefined;
  return obstacle ?? { answer: 'skipped', summary: `It was skipped (${reason}): ${cause}.` };
}

async function withoutRecord(
  queries: Queries,
  question: Question,
  { at, due }: Slot,
  isJudged: boolean,
): Promise<Answer> {
  const { id, current, now } = question;
  if (await isClaimed(queries, id, at)) {
    return {
      answer: 'ran',
      isUnknown: true,
      summary: 'It was claimed and called. The history does not have its result.',
    };
  }
  if (current && due < now - current.rules.settings.history.retention) {
    return { answer: 'no-record', summary: 'That is longer ago than history.retention_days.' };
  }
  const obstacle = await explainObstacle(queries, question, due, current?.job.lane);
  if (obstacle) return obstacle;
  return isJudged
    ? {
        answer: 'no-record',
        summary: 'It was not called. The history was off, or the manifest did not have this slot yet.',
      }
    : { answer: 'pending', summary: 'It is due, and no tick has reached it yet.' };
}

async function explainObstacle(
  queries: Queries,
  { now, timetable }: Question,
  due: number,
  lane: string | undefined,
): Promise<Answer | undefined> {
  const obstacle = await findObstacle(queries, { due, lane, timezone: timetable.timezone }, now);
  return obstacle && { answer: obstacle.kind, summary: `It did not run: ${obstacle.cause}` };
}

function notDue(timetable: Timetable): Answer {
  return { answer: 'not-due', summary: 'It was not due: its schedule had no slot then.', timetable };
}
