import type { Missed } from '../record/job-state.ts';
import type { SkipCause } from '../record/reasons.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { countSlots, nextSlot, previousSlot, type Timetable } from '../schedule/slots.ts';
import { formatInstant } from '../time/zone.ts';

export interface Why extends SkipCause {
  /** Set when no rule stood in the way in time: it was too late, overtaken, or waited in vain. */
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

export function skipOf({ schedule, timezone }: Timetable, slot: Slot, why: Why): Skip {
  return { ...why, firstAt: slot.at, last: slot, count: 1, timetable: { schedule, timezone } };
}

/** Slots that share a call share its fate, but only the one that it was for can be missed. */
export function skipsTogether(timetable: Timetable, lead: Slot, others: Slot[], why: Why): Skip[] {
  const skips = others.map((slot) => skipOf(timetable, slot, { ...why, isLost: false }));
  return [...skips, skipOf(timetable, lead, why)].sort((a, b) => a.firstAt - b.firstAt);
}

export function mergedSkips(timetable: Timetable, slots: Slot[], callDue: number): Skip[] {
  return slots.map((slot) => {
    const cause = `one call, due at ${formatInstant(callDue, timetable.timezone)}, serves it and another slot`;
    return skipOf(timetable, slot, { reason: 'merged', cause });
  });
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
