/** Finds the slot that is asked about. The store comes before today's manifest, and a slot's own time before a due time. */
import { covers, type Interval } from '../calendar/blackout.ts';
import { firstDueAfter, jobUnder, lastDueBy, leadDueAt, slotOf } from '../plan/due.ts';
import { mayHaveBeenSlot } from '../plan/past-slots.ts';
import { caughtUp, findUnfinished } from '../plan/preview.ts';
import { startOf } from '../plan/start.ts';
import type { RunOfSlot } from '../record/run.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { slotsOf } from '../record/span.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import { nextSlot, previousSlot, timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findRun, findRunBefore, readRunsOfSlots } from '../store/tables/runs.ts';
import { DAY } from '../time/duration.ts';
import type { Question, Subject } from './question.ts';

/** No slot moves further than this from its own instant. */
const MOVE_REACH = 366 * DAY;

/** Undefined when the job had no slot then. */
export async function findSubject(queries: Queries, question: Question): Promise<Subject | undefined> {
  const span = question.span ?? (await spanOfLatest(queries, question));
  const run = await findRun(queries, question.id, span.from, span.until - 1);
  const [stored] = run ? slotsOf(run, span.from, span.until - 1) : [];
  if (run && stored) return subjectOf(run, stored);
  return (await findOnSchedule(queries, question, span)) ?? (await findByDueTime(queries, question, span));
}

/** The instant of the slot that fell due last, by the runs or else by the schedule. */
async function spanOfLatest(queries: Queries, { id, current, timetable, now }: Question): Promise<Interval> {
  const runs = current ? caughtUp(current).state.runs : [await findRunBefore(queries, id, now + 1)];
  const latest = runs.findLast((run) => run && run.slot.due <= now && !isMerged(run))?.slot;
  const onSchedule = current ? lastCall(current, now) : slotAt(previousSlot(timetable, now) ?? now);
  // After an edit, the new schedule's earlier instants were never slots.
  const startsAt = current?.state.cursor?.startsAt ?? 0;
  const isNewer = latest && onSchedule && onSchedule.due >= startsAt && onSchedule.due > latest.due;
  const at = (isNewer || !latest ? onSchedule : latest)?.at ?? now;
  return { from: at, until: at + 1 };
}

/** A slot with no run: one that no tick has reached, that an edit has kept, or that today's schedule has. */
async function findOnSchedule(
  queries: Queries,
  question: Question,
  span: Interval,
): Promise<Subject | undefined> {
  const { id, current, timetable, now } = question;
  const later = current && caughtUp(current).state;
  for (const run of later?.runs ?? []) {
    const [slot] = slotsOf(run, span.from, span.until - 1);
    if (slot) return { slot, timetable: timetableOf(run) };
  }
  // Until a tick reads an edit, the old schedule's slots go on.
  const unfinished = current && findUnfinished(current);
  if (unfinished && covers(span, unfinished.slot.at))
    return { slot: unfinished.slot, timetable: timetableOf(unfinished.run) };
  const kept = later?.cursor?.kept.find(({ at }) => covers(span, at));
  if (current && kept) {
    const then = jobUnder(current.job, kept);
    return { slot: slotOf(then, kept.at, current.rules), timetable: then };
  }
  const at = nextSlot(timetable, span.from - 1, span.until - 1);
  if (at === undefined) return undefined;
  const slot = current ? slotOf(current.job, at, current.rules) : slotAt(at);
  const before = await findRunBefore(queries, id, at);
  const state = { cursor: current?.state.cursor && startOf(current).cursor, runs: before ? [before] : [] };
  const prunedBefore = now - (current?.job.retention ?? 0);
  return slot.due > now || mayHaveBeenSlot(slot, state, prunedBefore) ? { slot, timetable } : undefined;
}

/** A slot that has moved into the span from another day. */
async function findByDueTime(
  queries: Queries,
  question: Question,
  span: Interval,
): Promise<Subject | undefined> {
  const { id, current, timetable } = question;
  if (!firesAtMostDaily(timetable.schedule)) return undefined;
  const around = await readRunsOfSlots(queries, id, span.from - MOVE_REACH, span.until + MOVE_REACH);
  const moved = around.filter(({ slot }) => slot.at !== slot.due && covers(span, slot.due));
  const run = moved.find((each) => !isMerged(each)) ?? moved[0];
  if (run) return subjectOf(run, run.slot);

  const coming = current?.job.move && firstDueAfter(current.job, span.from - 1, current.rules);
  if (!coming || coming.due >= span.until) return undefined;
  const slot = leadDueAt(current.job, coming, current.rules);
  const stored = around.find((each) => each.slot.at === slot.at);
  return stored ? subjectOf(stored, stored.slot) : { slot, timetable };
}

function lastCall({ job, rules }: NonNullable<Question['current']>, now: number): Slot | undefined {
  const last = lastDueBy(job, now, rules);
  return last && leadDueAt(job, last, rules);
}

function subjectOf(run: RunOfSlot, slot: Slot): Subject {
  return { run, slot, timetable: timetableOf(run) };
}

function isMerged({ result }: RunOfSlot): boolean {
  return result?.reason === 'merged';
}
