import type { Job } from '../config/manifest.ts';
import type { Missed } from '../record/job-state.ts';
import type { SkipCause } from '../record/reasons.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { countSlots, nextSlot, previousSlot, type Timetable } from '../schedule/slots.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';

export interface Why extends SkipCause {
  /** Set when no rule stood in the way in time: it was too late, or overtaken. */
  isLost?: boolean;
}

/** Consecutive slots that are not run for one reason. */
export interface Skip extends Why {
  /** The own instant of the first. */
  firstAt: number;
  last: Slot;
  count: number;
  /** The job's, or the one that it had before an edit. */
  timetable: Timetable;
  missed?: Missed | undefined;
}

export const OVERTAKEN: Why = { reason: 'misfire', cause: 'a later slot was already due', isLost: true };

/**
 * A tick does not stay alive for sub-minute slots that policy will skip, so the next one finds a minute of
 * them. Those are not misfires, and this many are judged one by one.
 */
const MAX_JUDGED = 120;

export function skipOf({ schedule, timezone }: Timetable, slot: Slot, why: Why): Skip {
  return { ...why, firstAt: slot.at, last: slot, count: 1, timetable: { schedule, timezone } };
}

/** Accounts for the unclaimed slots of a span, which a later one has overtaken. */
export function overtakenSkips(
  job: Job,
  after: number,
  upTo: number,
  claimed: number[],
  rules: Rules,
): Skip[] {
  const skips: Skip[] = [];
  let at = previousSlot(job, upTo, after);
  for (let left = isSubMinute(job.schedule) ? MAX_JUDGED : 0; at !== undefined && left > 0; left--) {
    if (!claimed.includes(at))
      skips.unshift(skipOf(job, slotAt(at), skipCauseOfSlot(job, at, rules) ?? OVERTAKEN));
    at = previousSlot(job, at - 1, after);
  }
  return at === undefined ? skips : [...skipsOfSpan(job, after, at, claimed, OVERTAKEN), ...skips];
}

/** The slots of a span as one skip, or as several where claimed slots lie between them. */
export function skipsOfSpan(
  timetable: Timetable,
  after: number,
  upTo: number,
  claimed: number[],
  why: Why,
): Skip[] {
  const starts = [after, ...claimed.filter((at) => at > after && at <= upTo)];
  return starts.flatMap((start, index) => {
    const end = (starts[index + 1] ?? upTo + 1) - 1;
    const [firstAt, last] = [nextSlot(timetable, start, end), previousSlot(timetable, end, start)];
    if (firstAt === undefined || last === undefined) return [];
    return [{ ...skipOf(timetable, slotAt(last), why), firstAt, count: countSlots(timetable, start, end) }];
  });
}

export function joinNeighbours(skips: Skip[]): Skip[] {
  const joined: Skip[] = [];
  for (const skip of skips) {
    const before = joined.at(-1);
    const isAlike =
      before?.reason === skip.reason && (skip.reason === 'misfire' || before.cause === skip.cause);
    if (before && isAlike && nextSlot(skip.timetable, before.last.at, skip.firstAt) === skip.firstAt) {
      joined[joined.length - 1] = { ...skip, firstAt: before.firstAt, count: before.count + skip.count };
    } else {
      joined.push(skip);
    }
  }
  return joined;
}
