/** Which of the slots that were lost are *missed*: those that the policy would have run. */

import { covers, type Interval } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import { type JobState, type Missed, missedAlone } from '../record/job-state.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { timetableOf } from '../schedule/slots.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import type { Progress } from './cursor.ts';
import { lastDueBy } from './due.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import { joinNeighbours, type Skip } from './skips.ts';
import { spansOf } from './spans.ts';

interface Circumstances {
  rules: Rules;
  holds: Interval[];
  now: number;
}

/** Names the slots that a decision loses and should not have. */
export function withMissed<T extends Progress>(
  progress: T,
  job: Job,
  { owed, holds }: JobState,
  rules: Rules,
  now: number,
): T {
  const circumstances = { rules, holds, now };
  const joined = job.move ? progress.skips : joinNeighbours(progress.skips);
  const skips = joined.map((skip) => ({ ...skip, missed: missedOf(job, skip, circumstances) }));
  if (!owed || progress.owedSlot !== 'missed')
    return { ...progress, skips, owedSlot: owed && progress.owedSlot };
  // Also one that is still ahead, since a fast clock claimed it: its claim stands, so it will never run.
  const isLoss = isMissed({ ...job, ...timetableOf(owed.record) }, owed.slot, circumstances);
  return { ...progress, skips, owedSlot: isLoss ? 'missed' : 'dropped' };
}

function missedOf(job: Job, skip: Skip, circumstances: Circumstances): Missed | undefined {
  if (!skip.isLost) return undefined;
  const then = { ...job, ...skip.timetable };
  if (skip.count === 1) return isMissed(then, skip.last, circumstances) ? missedAlone(skip.last) : undefined;

  const excused = excusedTimes(then, circumstances);
  const edges = excused.flatMap(({ from, until }) => [from, until]);
  let missed: Missed | undefined;
  for (const { first, last, count, cause } of spansOf(
    then,
    circumstances.rules,
    skip.firstAt - 1,
    skip.last.at,
    edges,
  )) {
    if (cause || excused.some((time) => covers(time, first))) continue;
    missed = { slot: slotAt(last), count: count + (missed?.count ?? 0), firstAt: missed?.firstAt ?? first };
  }
  return missed;
}

/** For a slot that was not delivered, and no longer will be. */
function isMissed(job: Job, { due }: Slot, circumstances: Circumstances): boolean {
  if (skipCauseOfSlot(job, due, circumstances.rules)) return false;
  return !excusedTimes(job, circumstances).some((time) => covers(time, due));
}

/**
 * A slot that was overtaken under `hold` is what the operator asked for. The latest was not overtaken, nor is any under `run-all`. A hold
 * counts for the whole minutes that it touched, since ticks come once a minute.
 */
function excusedTimes(job: Job, { rules, holds, now }: Circumstances): Interval[] {
  const latest = holds.length > 0 && !job.runsAll ? (lastDueBy(job, now, rules)?.due ?? 0) : 0;
  return holds.map(({ from, until }) => ({
    from: floorTo(from, MINUTE),
    until: Math.min(latest, floorTo(until, MINUTE) + MINUTE + 1),
  }));
}
