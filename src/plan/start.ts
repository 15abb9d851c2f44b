/** Where a job's slots start: when it is added, enabled or edited, and when the clock has gone back. */
import type { Job } from '../manifest/manifest.ts';
import { isSwitchedOn } from '../manifest/settings.ts';
import { CLOCK_TOLERANCE, type Cursor, type KeptSlot } from '../record/cursor.ts';
import { cadenceOf, isRare, LONGEST_PERIOD, sharedPeriod, slotInPeriod } from '../schedule/cadence.ts';
import { isMadeUnder, slotsAfter, timetableOf } from '../schedule/slots.ts';
import { floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { firstDueAfter, jobUnder, lastDueBy, slotOf } from './due.ts';
import type { Rules } from './rules.ts';
import type { Situation } from './situation.ts';

export interface Start {
  /** The very object that was stored, when nothing has happened to the job. */
  cursor: Cursor;
  /** Set when the schedule or the zone was edited: the old cursor, whose slots count until `at`. */
  edit?: { old: Cursor; at: number } | undefined;
  /** Set when the cursor stood ahead of the clock, and went back: how far ahead it was. */
  wasAheadAt?: number;
}

export function startOf({ job, state, rules, now, changedAt = now }: Situation): Start {
  const old = state.cursor;
  const minute = floorTo(Math.min(changedAt, now), MINUTE);
  // A rare job that has started keeps its slots while the dispatcher is off, so that each is recorded as lost.
  const hasSlots = job.enabled && (isSwitchedOn(rules.settings) || (old?.isEnabled && isRare(job)));
  if (!hasSlots) {
    if (!old) return { cursor: { ...cursorFrom(job, minute, rules, now), isEnabled: false } };
    return { cursor: old.isEnabled ? disabled(old, now) : old };
  }
  if (old && isBeforeItsLife(old, now)) return { cursor: old };
  if (old && isAheadOfClock(old, now)) {
    const cursor = cursorFrom(job, floorTo(now, MINUTE), rules, now);
    const enabledAt = old.isEnabled ? Math.min(old.enabledAt, cursor.startsAt) : cursor.startsAt;
    // The schedule may have been edited as well, and then the old one's slots do not come again by themselves.
    const oldSetBack = { ...old, upTo: Math.min(old.upTo, cursor.startsAt - 1) };
    const isEdited = old.isEnabled && !isMadeUnder(old, job);
    const kept = isEdited ? keptSlots(job, oldSetBack, cursor.startsAt, rules) : old.kept;
    return { cursor: { ...cursor, enabledAt, kept, acks: old.acks }, wasAheadAt: old.movedAt };
  }
  if (old?.isEnabled && isMadeUnder(old, job)) return { cursor: old };

  // The old schedule may have had a slot in this very minute.
  const at = Math.max(minute, old ? Math.min(old.upTo, old.movedAt) + 1 : 0);
  const cursor = cursorFrom(job, earliestInForce(at, rules), rules, now);
  // To disable a job for a while does not free its day, week or month from the rule for edits.
  const wasEnabledUntil = old?.isEnabled ? now : (old?.disabledAt ?? 0);
  const overdue = overdueSlots(job, cursor, rules);
  if (!old || wasEnabledUntil < now - LONGEST_PERIOD.month) return { cursor: { ...cursor, kept: overdue } };
  const kept = [...keptSlots(job, old, at, rules), ...overdue];
  const enabledAt = old.isEnabled ? old.enabledAt : cursor.enabledAt;
  return {
    cursor: { ...cursor, enabledAt, kept, acks: old.acks },
    edit: isMadeUnder(old, job) ? undefined : { old, at },
  };
}

/** A job that is disabled, or has left the manifest, has no slots. */
export function disabled(cursor: Cursor, now: number): Cursor {
  return { ...cursor, isEnabled: false, disabledAt: now };
}

/** The cursor of a job whose slots are those that are due from `startsAt` on. */
export function cursorFrom(job: Job, startsAt: number, rules: Rules, now = startsAt): Cursor {
  // A slot that moves can be due after the start, though its own instant lies before it.
  const aheadFrom = job.move ? firstDueAfter(job, startsAt - 1, rules)?.at : startsAt;
  return {
    schedule: job.schedule.text,
    timezone: job.timezone,
    isEnabled: true,
    enabledAt: startsAt,
    startsAt,
    aheadFrom,
    upTo: Math.min(startsAt, aheadFrom ?? startsAt) - 1,
    movedAt: now,
    kept: [],
  };
}

/** A clock that shows a time before a job was added is wrong, if the job has had half a day since. The job then waits. */
export function isBeforeItsLife({ isEnabled, enabledAt, movedAt }: Cursor, now: number): boolean {
  return isEnabled && now < enabledAt - HOUR && movedAt - enabledAt >= 12 * HOUR;
}

/**
 * Whether the cursor must go back. If the clock went back by up to an hour, the job only waits, since those slots have
 * their runs. That does not hold for the slots before the cursor's start.
 */
function isAheadOfClock({ movedAt, startsAt }: Cursor, now: number): boolean {
  return movedAt > now + HOUR || startsAt > now + CLOCK_TOLERANCE;
}

/** A restored store cannot know when the manifest was edited, so its first tick takes the earliest time that it may be. */
function earliestInForce(at: number, { controls: { restore } }: Rules): number {
  return restore && at <= (restore.firstTickAt ?? Infinity) ? Math.min(at, restore.from) : at;
}

/** A job that fires once has its slot even if it is first seen later, so that the loss is recorded. */
function overdueSlots(job: Job, { schedule, timezone, startsAt }: Cursor, rules: Rules): KeptSlot[] {
  const slot = job.schedule.kind === 'once' ? lastDueBy(job, startsAt - 1, rules) : undefined;
  return slot ? [{ at: slot.at, schedule, timezone }] : [];
}

/** The old slots that are still ahead, in each period where the new schedule's slot is past. */
function keptSlots(job: Job, old: Cursor, editedAt: number, rules: Rules): KeptSlot[] {
  const lastPast = cadenceOf(job.schedule) && lastDueBy(job, editedAt - 1, rules);
  if (!lastPast) return [];
  const oldTimetable = timetableOf(old);
  const horizon = lastPast.at + LONGEST_PERIOD.month;
  const ofOldSchedule = cadenceOf(oldTimetable.schedule)
    ? [...slotsAfter(oldTimetable, old.upTo, horizon)]
    : [];
  const { schedule, timezone } = old;
  return [...old.kept, ...ofOldSchedule.map((at) => ({ at, schedule, timezone }))].filter((slot) => {
    const then = jobUnder(job, slot);
    const period = sharedPeriod(then, slot.at, job);
    const newSlot = period && slotInPeriod(job, period);
    const isAhead = slotOf(then, slot.at, rules).due >= editedAt;
    return isAhead && newSlot !== undefined && newSlot <= lastPast.at;
  });
}
