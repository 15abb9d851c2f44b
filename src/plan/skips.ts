import type { Job } from '../config/manifest.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { countSlots, nextSlot, previousSlot, type Timetable } from '../schedule/slots.ts';
import type { Skip } from './decide.ts';
import { type Rules, type SkipCause, skipCauseOfSlot } from './rules.ts';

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
  stop: SkipCause | undefined;
}

/** Accounts for every due slot that is neither about to be called nor claimed already. */
export function earlierSkips(
  job: Job,
  { after, latest, stop }: Due,
  claimed: number[],
  rules: Rules,
): Skip[] {
  const timetable = { schedule: job.schedule, timezone: job.timezone };
  const single = (slot: number, why: SkipCause): Skip => ({
    ...why,
    first: slot,
    last: slot,
    count: 1,
    timetable,
  });

  const skips = stop ? [single(latest, stop)] : [];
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
      { reason: 'misfire' as const, cause, first, last, count: countSlots(timetable, start, end), timetable },
    ];
  });
}

function joinNeighbours(skips: Skip[]): Skip[] {
  const joined: Skip[] = [];
  for (const skip of skips) {
    const before = joined.at(-1);
    const isAlike =
      before?.reason === skip.reason && (skip.reason === 'misfire' || before.cause === skip.cause);
    if (before && isAlike && nextSlot(skip.timetable, before.last, skip.first) === skip.first) {
      joined[joined.length - 1] = { ...skip, first: before.first, count: before.count + skip.count };
    } else {
      joined.push(skip);
    }
  }
  return joined;
}
