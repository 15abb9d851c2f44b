/** What the store knows of a past slot. It outranks today's manifest. */
import { timetableThen } from '../plan/cursor.ts';
import type { StoredRecord } from '../record/record.ts';
import { nextSlot, type Timetable } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { isClaimed, openCalls } from '../store/ledger.ts';
import { readCursors } from '../store/tables/cursors.ts';
import { findPeriod } from '../store/tables/periods.ts';
import { findRun, findRunBefore } from '../store/tables/runs.ts';
import { lastTick, ticksOfMinute } from '../store/tables/ticks.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import type { Answer, Question } from './explain.ts';

/** Undefined when the slot is still to come. */
export async function explainPast(queries: Queries, question: Question): Promise<Answer | undefined> {
  const { name, span, now } = question;
  const slotIn = (table: Timetable) => nextSlot(table, span.from - 1, span.until - 1);

  for (const { stored } of await openCalls(queries)) {
    const slot = Date.parse(stored.record.scheduled_at ?? '');
    if (stored.record.job_name !== name || !(slot >= span.from && slot < span.until)) continue;
    const summary = `Its call began at ${stored.record.started_at} on ${stored.record.host}, and has no result yet.`;
    return { answer: 'running', summary, slot };
  }

  const stored = await findRun(queries, name, span.from, span.until - 1);
  if (stored) {
    const timetable = timetableThen(stored);
    const first = Date.parse(stored.record.first_scheduled_at ?? stored.record.scheduled_at ?? '');
    const slot = nextSlot(timetable, Math.max(span.from, first) - 1, span.until - 1);
    if (slot === undefined) return notDue(timetable);
    return { slot, stored, timetable, ...(await readRecord(queries, question, stored, slot)) };
  }

  const slot = slotIn(question.timetable);
  if (slot !== undefined && slot > now) return undefined;
  const disabled =
    slot !== undefined && (await findPeriod(queries, 'disabled', name, { from: slot, until: slot + 1 }));
  if (disabled) {
    const since = formatInstant(disabled.starts_at, question.timetable.timezone);
    return {
      slot,
      answer: 'disabled',
      summary: `It did not run: the job or the dispatcher was disabled, since ${since}.`,
    };
  }

  // Every judged slot has a record, so where there is none, the schedule of that time had no slot.
  const isJudged = ((await readCursors(queries)).get(name)?.at ?? 0) >= (slot ?? span.from);
  const before = isJudged ? await findRunBefore(queries, name, span.from) : undefined;
  if (before && slotIn(timetableThen(before)) === undefined) return notDue(timetableThen(before));
  if (slot === undefined) return notDue(question.timetable);
  return { slot, ...(await withoutRecord(queries, question, slot, isJudged)) };
}

async function readRecord(
  queries: Queries,
  question: Question,
  stored: StoredRecord,
  slot: number,
): Promise<Answer> {
  const { outcome, reason, started_at, error, lane } = stored.record;
  if (outcome === 'PASS') return { answer: 'ran', summary: `It ran at ${started_at}, and passed.` };
  if (outcome === 'FAIL')
    return { answer: 'ran', summary: `It was tried at ${started_at}, and failed (${reason}): ${error}.` };
  const cause =
    stored.cause ??
    error ??
    (reason === 'maintenance' ? 'the fence was closed' : 'its handler was still running');
  const obstacle = reason === 'misfire' ? await findObstacle(queries, question, slot, lane) : undefined;
  return obstacle ?? { answer: 'skipped', summary: `It was skipped (${reason}): ${cause}.` };
}

async function withoutRecord(
  queries: Queries,
  question: Question,
  slot: number,
  isJudged: boolean,
): Promise<Answer> {
  const { name, current, now } = question;
  if (await isClaimed(queries, name, slot)) {
    return { answer: 'ran', summary: 'It was claimed and called. The history does not have its result.' };
  }
  if (current && slot < now - current.rules.settings.history.retention) {
    return { answer: 'no-record', summary: 'That is longer ago than history.retention_days.' };
  }
  const obstacle = await findObstacle(queries, question, slot, current?.job.lane);
  if (obstacle) return obstacle;
  return isJudged
    ? {
        answer: 'no-record',
        summary: 'It was not called. The history was off, or the manifest did not have this slot yet.',
      }
    : { answer: 'pending', summary: 'It is due, and no tick has reached it yet.' };
}

/** What kept the tick of the slot's minute from judging it. */
async function findObstacle(
  queries: Queries,
  { now, timetable }: Question,
  slot: number,
  lane: string | undefined,
): Promise<Answer | undefined> {
  const until = floorTo(slot, MINUTE) + MINUTE;
  const ticks = await ticksOfMinute(queries, slot);
  if (ticks.length === 0 && now >= until) {
    const last = await lastTick(queries, slot);
    const before = last
      ? `The one before came at ${formatInstant(last.at, timetable.timezone)}.`
      : 'None had come before.';
    return { answer: 'no-tick', summary: `It did not run: no tick came in that minute. ${before}` };
  }
  if (ticks[0] && ticks.every(({ refusal }) => refusal)) {
    return {
      answer: 'manifest-refused',
      summary: `It did not run: the tick refused the manifest: ${ticks[0].refusal}`,
    };
  }
  const busy = lane && (await findPeriod(queries, 'lock-busy', lane, { from: slot, until }));
  if (busy)
    return {
      answer: 'lock-busy',
      summary: `It did not run: the lock of lane ${lane} was held by ${busy.detail}.`,
    };
  return undefined;
}

function notDue(timetable: Timetable): Answer {
  return { answer: 'not-due', summary: 'It was not due: its schedule had no slot then.', timetable };
}
