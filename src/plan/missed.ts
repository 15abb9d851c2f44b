/** Which of the slots that were lost are *missed*: those that the policy would have run. */
import { covers, type Interval } from '../calendar/blackout.ts';
import type { Job } from '../config/manifest.ts';
import { type Missed, missedAlone } from '../record/job-state.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import { lastDueBy } from './due.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import type { Skip } from './skips.ts';
import { spansOf } from './spans.ts';

export interface Circumstances {
  rules: Rules;
  holds: Interval[];
  now: number;
}

export function missedOf(job: Job, skip: Skip, circumstances: Circumstances): Missed | undefined {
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
export function isMissed(job: Job, { due }: Slot, circumstances: Circumstances): boolean {
  if (skipCauseOfSlot(job, due, circumstances.rules)) return false;
  return !excusedTimes(job, circumstances).some((time) => covers(time, due));
}

/**
 * A slot that was overtaken under `hold` is what the operator asked for. The latest was not overtaken. A hold
 * counts for the whole minutes that it touched, since ticks come once a minute.
 */
function excusedTimes(job: Job, { rules, holds, now }: Circumstances): Interval[] {
  const latest = holds.length > 0 ? (lastDueBy(job, now, rules)?.due ?? 0) : 0;
  return holds.map(({ from, until }) => ({
    from: floorTo(from, MINUTE),
    until: Math.min(latest, floorTo(until, MINUTE) + MINUTE + 1),
  }));
}
