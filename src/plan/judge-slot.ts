/** Why one slot is not called, if it is not. */
import type { Job } from '../manifest/manifest.ts';
import type { JobState } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { floorTo, formatDuration, SECOND } from '../time/duration.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import { OVERTAKEN, type Why } from './skips.ts';
import { findUnmet, type Unmet } from './upstream.ts';

/** For the slot whose turn it is. An unmet `after` is no skip yet. */
export function judgeTurn(
  job: Job,
  slot: Slot,
  state: JobState,
  rules: Rules,
  moment: number,
): Why | Unmet | undefined {
  const [stopped, isTooLate] = [skipCauseOfSlot(job, slot.due, rules, moment), isLate(job, slot, moment)];
  // A pause that began after the slot's window had closed gives the reason, but did not cause the loss.
  if (stopped) return { ...stopped, isLost: isTooLate && isOpenToTheEnd(job, slot, rules) };
  const unmet = findUnmet(job, slot, state.upstream, rules);
  if (unmet) return unmet.isClosed || isTooLate ? asSkip(unmet) : unmet;
  return isTooLate ? lateness(job) : undefined;
}

/** For a slot whose turn is over. */
export function judgePast(job: Job, slot: Slot, state: JobState, rules: Rules): Why {
  const stopped = skipCauseOfSlot(job, slot.due, rules);
  const unmet = stopped ? undefined : findUnmet(job, slot, state.upstream, rules);
  return stopped ?? (unmet ? asSkip(unmet) : whyLost(job));
}

/** Under `run-all` no slot overtakes another. */
export function whyLost(job: Job): Why {
  return job.runsAll ? lateness(job) : OVERTAKEN;
}

export function isLate(job: Job, { due }: Slot, moment: number): boolean {
  return due <= lateUpTo(job, moment);
}

/** In whole seconds, so that a slot is not lost to the few milliseconds that a process takes to start. */
export function lateUpTo({ maxLateness }: Job, moment: number): number {
  return moment - floorTo(maxLateness, SECOND) - SECOND;
}

export function isOpenToTheEnd(job: Job, { due }: Slot, rules: Rules): boolean {
  return !skipCauseOfSlot(job, due, rules, due + job.maxLateness);
}

function lateness({ maxLateness }: Job): Why {
  return { reason: 'misfire', cause: `found more than ${formatDuration(maxLateness)} late`, isLost: true };
}

function asSkip({ cause, isClosed }: Unmet): Why {
  return { reason: 'upstream', cause, isLost: !isClosed };
}
