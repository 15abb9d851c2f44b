import type { Job } from '../manifest/manifest.ts';
import { CLOCK_TOLERANCE, type Cursor, type Gap, type JobState } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { nextSlot, slotsAfter, type Timetable, timetableOf } from '../schedule/slots.ts';
import { DAY, floorTo, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import { firstDueAfter, leadOf, slotsFrom } from './due.ts';
import type { Rules } from './rules.ts';
import { type Skip, skipOf, skipsOfSpan, type Why } from './skips.ts';

/** How far a job has been judged, and the records that this makes. */
export interface Progress {
  /** The very object that was stored, when it has not moved. */
  cursor: Cursor;
  skips: Skip[];
  /** Set when the slot that was owed no longer is. */
  owedSlot?: 'dropped' | 'missed' | undefined;
  /** Set when the cursor stood ahead of the clock, and went back. */
  reset?: { from: number; undone?: Gap };
  /** Set when the job has just been disabled or enabled: from when. */
  switchedAt?: number;
}

/** Slots that move get a record each, as far back as this. No roll and offset reach so far. */
export const JUDGED_ONE_BY_ONE = 3 * 366 * DAY;

const EDITED: Why = {
  reason: 'misfire',
  cause: 'the schedule changed before a tick had judged it',
  isLost: true,
};

/** Where a job's planning starts, given what has happened to the job and to the clock since its last pass. */
export function startFrom(job: Job, state: JobState, rules: Rules, now: number): Progress {
  const { settings } = rules;
  const { cursor, gap, claimed } = state;
  const minute = floorTo(now, MINUTE);
  const enabled = job.enabled && settings.enabled && settings.env.enabled;
  const fresh = () => cursorAt(job, minute - 1, rules);
  if (!cursor)
    return { cursor: { ...fresh(), enabled }, skips: [], ...(enabled ? {} : { switchedAt: minute }) };
  if (!enabled) return cursor.enabled ? disable(cursor, now) : { cursor, skips: [] };

  if (gap && cursor.enabled) {
    // What was judged under a clock that had leapt ahead is judged again. Its claims stand.
    const again = startFrom(job, { ...state, cursor: gap.from, gap: undefined }, rules, now);
    return { ...again, reset: { from: gap.judgedAt, undone: gap } };
  }
  const isAhead = cursor.at > now + (isStart(cursor) ? CLOCK_TOLERANCE : HOUR);
  if (cursor.enabled && hasSchedule(cursor, job)) {
    if (isAhead) {
      const resume = { ...cursor, resume: undefined };
      return { cursor: { ...fresh(), resume }, skips: [], reset: { from: cursor.at } };
    }
    const { resume } = cursor;
    return { cursor: resume && cursor.at < resume.at && resume.at <= now ? resume : cursor, skips: [] };
  }

  const restarted = isAhead ? fresh() : restart(job, cursor, fresh());
  if (!cursor.enabled) return { cursor: restarted, skips: [], switchedAt: minute };
  if (isAhead)
    return {
      cursor: restarted,
      skips: [],
      owedSlot: 'dropped',
      reset: { from: cursor.at },
    };
  const skips = editedSkips(job, { old: cursor, restarted }, claimed, rules, minute - 1);
  return { cursor: restarted, skips, owedSlot: 'missed' };
}

/** The slots of the old schedule that were due by `upTo`, and that no tick judged. */
function editedSkips(
  job: Job,
  { old, restarted }: Record<'old' | 'restarted', Cursor>,
  claimed: number[],
  rules: Rules,
  upTo: number,
): Skip[] {
  const before = { ...job, ...timetableOf(old) };
  const after = judgedUpTo(old);
  if (!job.move || old.upTo === undefined) return skipsOfSpan(before, after, upTo, claimed, EDITED);

  // A slot that the new schedule has too, and is still to judge, is left to it.
  const isLeft = (at: number) => at > judgedUpTo(restarted) && hasSlot(job, at);
  const recent = [...unjudgedCalls(before, old, rules, upTo).values()].flatMap((together) =>
    together
      .filter(({ at }) => !claimed.includes(at) && !isLeft(at))
      .map((slot) => skipOf(before, slot, { ...EDITED, isLost: slot === leadOf(together) })),
  );
  return [...skipsOfSpan(before, after, upTo - JUDGED_ONE_BY_ONE, claimed, EDITED), ...recent];
}

/** For a job whose slots move: those after the cursor that are due by `now`, grouped by their due time. */
export function unjudgedCalls(job: Job, cursor: Cursor, rules: Rules, now: number): Map<number, Slot[]> {
  const byDue = new Map<number, Slot[]>();
  for (const slot of slotsFrom(job, Math.max(judgedUpTo(cursor), now - JUDGED_ONE_BY_ONE), rules)) {
    if (slot.due > now) break;
    if (slot.at <= (cursor.earlyUpTo ?? 0) && slot.due <= cursor.at) continue;
    byDue.set(slot.due, [...(byDue.get(slot.due) ?? []), slot]);
  }
  return byDue;
}

/** Nobody saw when the edit was made, so it counts from the first slot that was never judged. */
export function disable(cursor: Cursor, now: number): Progress {
  const unjudged = nextSlot(timetableOf(cursor), cursor.at, now);
  return {
    cursor: { ...cursor, enabled: false },
    skips: [],
    owedSlot: 'dropped',
    switchedAt: unjudged ?? now,
  };
}

/** The cursor of a job whose slots are those due after `at`. */
export function cursorAt(job: Job, at: number, rules: Rules): Cursor {
  const cursor = { at, schedule: job.schedule.text, timezone: job.timezone, enabled: true };
  if (!job.move) return cursor;
  const upTo = (firstDueAfter(job, at, rules)?.at ?? at + 1) - 1;
  return upTo <= at ? { ...cursor, upTo } : { ...cursor, upTo: at, earlyUpTo: upTo };
}

export function cursorPast(job: Job, cursor: Cursor, { at, due }: Slot): Cursor {
  return {
    ...cursor,
    at: Math.max(cursor.at, due),
    upTo: job.move || at < cursor.at ? at : undefined,
    earlyUpTo: undefined,
  };
}

/** The own instant after which slots are still to be judged. */
export function judgedUpTo({ at, upTo }: Cursor): number {
  return upTo ?? at;
}

export function hasSchedule(
  { schedule, timezone }: Pick<Cursor, 'schedule' | 'timezone'>,
  job: Job,
): boolean {
  return schedule.toLowerCase() === job.schedule.text.toLowerCase() && timezone === job.timezone;
}

/** After an edit, nothing is judged twice, and a slot whose own instant is still ahead does not vanish. */
function restart(job: Job, old: Cursor, fresh: Cursor): Cursor {
  const at = Math.max(fresh.at, old.at);
  let judged = Math.min(judgedUpTo(old), at);
  // Slots that moved back were judged ahead of time, and the new schedule may have them too.
  for (const slot of slotsAfter(job, judged, judgedUpTo(old))) {
    if (hasSlot(timetableOf(old), slot)) judged = slot;
  }
  // Where the edit leaves the last judged slot and all after it alone, a slot can still merge with its call.
  if (job.move && judged === old.upTo && hasSlot(job, judged) && !nextSlot(job, judged, judgedUpTo(fresh))) {
    return { ...fresh, at: old.at, upTo: judged, earlyUpTo: undefined };
  }
  // Half a second on, since a cursor that stands on a claimed slot says that a call was made at `at`.
  const upTo = Math.max(judgedUpTo(fresh), judged + (judged % SECOND === 0 ? SECOND / 2 : 0));
  return { ...fresh, at, upTo: job.move || upTo > at + SECOND ? upTo : undefined, earlyUpTo: undefined };
}

function hasSlot(timetable: Timetable, at: number): boolean {
  return nextSlot(timetable, at - 1, at) !== undefined;
}

/** It has judged no slot yet, so no claim and no record stands behind it. */
function isStart({ at }: Cursor): boolean {
  return at % SECOND !== 0;
}
