import type { Job } from '../config/manifest.ts';
import type { Gap } from '../record/job-state.ts';
import { CLOCK_TOLERANCE, type Cursor, type JobState } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { nextSlot, timetableOf } from '../schedule/slots.ts';
import { floorTo, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import { firstDueAfter } from './due.ts';
import type { Rules } from './rules.ts';
import { type Skip, skipsOfSpan, type Why } from './skips.ts';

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
  const before = { ...job, ...timetableOf(cursor), move: cursor.upTo === undefined ? undefined : job.move };
  const upTo = judgedUpTo(cursorAt(before, minute - 1, rules));
  return {
    cursor: restarted,
    skips: skipsOfSpan(before, judgedUpTo(cursor), upTo, claimed, EDITED),
    owedSlot: 'missed',
  };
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
  const judged = hasSchedule(old, job) ? judgedUpTo(old) : Math.min(judgedUpTo(old), at);
  // Half a second on, since a cursor that stands on a claimed slot says that a call was made at `at`.
  const upTo = Math.max(judgedUpTo(fresh), judged + (judged % SECOND === 0 ? SECOND / 2 : 0));
  return { ...fresh, at, upTo: job.move || upTo > at + SECOND ? upTo : undefined, earlyUpTo: undefined };
}

/** It has judged no slot yet, so no claim and no record stands behind it. */
function isStart({ at }: Cursor): boolean {
  return at % SECOND !== 0;
}
