/** Of the slots that are due and not judged, which one has its turn, and what becomes of those before it. */
import type { Job } from '../config/manifest.ts';
import type { Cursor } from '../record/job-state.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { previousSlot } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { cursorPast, judgedUpTo } from './cursor.ts';
import { leadOf, slotsFrom } from './due.ts';
import type { Rules } from './rules.ts';
import { OVERTAKEN, overtakenSkips, type Skip, skipOf, skipsOfSpan, type Why } from './skips.ts';

export interface Backlog {
  /** The slots before the turn. */
  earlier: Skip[];
  /** The slot whose turn it is, unless it has been claimed, and those that fall due with it. */
  turn: { slot: Slot; others: Slot[] } | undefined;
  /** Past all of them. */
  cursor: Cursor;
}

/** Slots that move get a record each, as far back as this. No roll and offset reach so far. */
const JUDGED_ONE_BY_ONE = 3 * 366 * DAY;

export function backlogOf(
  job: Job,
  cursor: Cursor,
  claimed: number[],
  rules: Rules,
  now: number,
): Backlog | undefined {
  if (job.move) return movedBacklog(job, cursor, claimed, rules, now);
  const after = judgedUpTo(cursor);
  const at = previousSlot(job, now, after);
  if (at === undefined) return undefined;
  return {
    earlier: overtakenSkips(job, after, at - 1, claimed, rules),
    turn: claimed.includes(at) ? undefined : { slot: slotAt(at), others: [] },
    cursor: cursorPast(job, cursor, slotAt(at)),
  };
}

/** Slots that share a call share its fate, but only the one that it was for can be missed. */
export function skipsTogether(job: Job, lead: Slot, others: Slot[], why: Why): Skip[] {
  const skips = others.map((slot) => skipOf(job, slot, { ...why, isLost: false }));
  return [...skips, skipOf(job, lead, why)].sort((a, b) => a.firstAt - b.firstAt);
}

export function mergedSkips(job: Job, slots: Slot[], callDue: number): Skip[] {
  const cause = `one call, due at ${formatInstant(callDue, job.timezone)}, serves it and another slot`;
  return slots.map((slot) => skipOf(job, slot, { reason: 'merged', cause }));
}

function movedBacklog(
  job: Job,
  cursor: Cursor,
  claimed: number[],
  rules: Rules,
  now: number,
): Backlog | undefined {
  const after = judgedUpTo(cursor);
  const recent = Math.max(after, now - JUDGED_ONE_BY_ONE);
  const byDue = new Map<number, Slot[]>();
  let last: Slot | undefined;
  for (const slot of slotsFrom(job, recent, rules)) {
    if (slot.due > now) break;
    if (slot.at <= (cursor.earlyUpTo ?? 0) && slot.due <= cursor.at) continue;
    byDue.set(slot.due, [...(byDue.get(slot.due) ?? []), slot]);
    last = slot;
  }
  if (!last) return undefined;

  const earlier = skipsOfSpan(job, after, recent, claimed, OVERTAKEN);
  let turn: Backlog['turn'];
  for (const [due, together] of byDue) {
    if (turn) earlier.push(...skipsTogether(job, turn.slot, turn.others, OVERTAKEN));
    const open = together.filter(({ at }) => !claimed.includes(at));
    // An edit has moved them onto a call that was made already.
    const isCalled = open.length < together.length || (due <= cursor.at && claimed.includes(after));
    const slot = isCalled ? undefined : leadOf(open);
    if (isCalled) earlier.push(...mergedSkips(job, open, due));
    turn = slot && { slot, others: open.filter((each) => each !== slot) };
  }
  return { earlier, turn, cursor: cursorPast(job, cursor, last) };
}
