import type { Job } from '../config/manifest.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { Slot } from '../record/slot.ts';
import { slotAt } from '../record/slot.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { countSlots, nextSlot, previousSlot, type Timetable } from '../schedule/slots.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';

/** Consecutive slots that are not run for one reason. */
export interface Skip extends SkipCause {
  /** The own instant of the first. */
  firstAt: number;
  last: Slot;
  count: number;
  /** The job's, or the one that it had before an edit. */
  timetable: Timetable;
}

const OVERTAKEN: SkipCause = { reason: 'misfire', cause: 'a later slot was already due' };

/**
 * A tick does not stay alive for sub-minute slots that policy will skip, so the next one finds a minute of
 * them. Those are not misfires, and this many are judged one by one.
 */
const MAX_JUDGED = 120;

interface Due {
  after: number;
  latest: number;
  /** Why the latest slot is not run either, if it is not. */
  cause: SkipCause | undefined;
}

/** Accounts for every due slot that is neither about to be called nor claimed already. */
export function earlierSkips(
  job: Job,
  { after, latest, cause }: Due,
  claimed: number[],
  rules: Rules,
): Skip[] {
  const timetable = { schedule: job.schedule, timezone: job.timezone };
  const single = (slot: number, why: SkipCause): Skip => ({
    ...why,
    firstAt: slot,
    last: slotAt(slot),
    count: 1,
    timetable,
  });

  const skips = cause ? [single(latest, cause)] : [];
  let slot = previousSlot(job, latest - 1, after);
  for (let left = isSubMinute(job.schedule) ? MAX_JUDGED : 0; slot !== undefined && left > 0; left--) {
    if (!claimed.includes(slot)) skips.unshift(single(slot, skipCauseOfSlot(job, slot, rules) ?? OVERTAKEN));
    slot = previousSlot(job, slot - 1, after);
  }
  const rest = slot === undefined ? [] : misfires(timetable, after, slot, claimed, OVERTAKEN.cause);
  return joinNeighbours([...rest, ...skips]);
}

/** The slots of a span as one misfire, or as several where claimed slots lie between them. */
export function misfires(
  timetable: Timetable,
  after: number,
  upTo: number,
  claimed: number[],
  cause: string,
): Skip[] {
  const starts = [after, ...claimed.filter((slot) => slot > after && slot <= upTo)];
  return starts.flatMap((start, index) => {
    const end = (starts[index + 1] ?? upTo + 1) - 1;
    const [first, last] = [nextSlot(timetable, start, end), previousSlot(timetable, end, start)];
    if (first === undefined || last === undefined) return [];
    return [
      {
        reason: 'misfire' as const,
        cause,
        firstAt: first,
        last: slotAt(last),
        count: countSlots(timetable, start, end),
        timetable,
      },
    ];
  });
}

function joinNeighbours(skips: Skip[]): Skip[] {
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
