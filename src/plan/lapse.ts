/** Pending runs that can no longer be called: their window has closed, or a newer slot has overtaken them. */
import { covers } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import type { SkipCause } from '../record/reasons.ts';
import { awaitsCall, type RunOfSlot } from '../record/run.ts';
import { firstSlotOf, splitRun } from '../record/span.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import { floorTo, formatDuration, SECOND } from '../time/duration.ts';
import { whyNotNow } from './next-call.ts';
import { givenUp } from './runs.ts';
import type { Situation, Stamp } from './situation.ts';
import { findUnmet } from './upstream.ts';

const OVERTAKEN: SkipCause = { reason: 'misfire', cause: 'a later slot was already due' };
const NOT_REACHED: SkipCause = {
  reason: 'misfire',
  cause: 'no tick reached it, and a later slot was already due',
};

/** All of `runs`, in which each slot that is too late or overtaken has been given up. */
export function lapse(situation: Situation, runs: RunOfSlot[], stamp: Stamp): RunOfSlot[] {
  const { job, now } = situation;
  const newest = job.runsAll ? 0 : newestDue(runs, now);
  const lostUpTo = Math.max(lateUpTo(job, stamp.at), newest - 1);
  const lastLost = runs.findLast((run) => awaitsCall(run) && firstSlotOf(run).due <= lostUpTo);
  return runs.flatMap((run) => {
    if (!awaitsCall(run)) return run;
    const { earlier: lost, later } = splitRun(run, lostUpTo, stamp.newId);
    if (!lost) return run;
    if (lost.state !== 'pending') return { ...lost, retryAt: undefined };

    const isOvertaken = lost.slot.due < newest;
    const rest = later ? [later] : [];
    if (isOvertaken && fellDueUnderHold(situation, lost))
      return [givenUp(lost, 'skipped', OVERTAKEN, stamp), ...rest];
    // The newest slot may have a better reason: what it waited for.
    const unmet = run === lastLost && lost.count === 1 ? findUnmet(situation, lost.slot) : undefined;
    const why: SkipCause = unmet
      ? { reason: 'upstream', cause: unmet.cause }
      : misfireOf(situation, run, isOvertaken, stamp.at);
    return [givenUp(lost, 'missed', why, stamp), ...rest];
  });
}

/** Slots that are due up to this are too late. It goes by whole seconds, since a process takes a moment to start. */
export function lateUpTo({ maxLateness }: Job, moment: number): number {
  return moment - floorTo(maxLateness, SECOND) - SECOND;
}

/** A slot that is merged or superseded leaves its work to another run, and so overtakes none. */
function newestDue(runs: RunOfSlot[], now: number): number {
  const overtakes = ({ slot, result }: RunOfSlot) =>
    slot.due <= now && result?.reason !== 'merged' && result?.reason !== 'superseded';
  return runs.filter(overtakes).reduce((newest, { slot }) => Math.max(newest, slot.due), 0);
}

/** A frequent job loses slots to any deploy under `hold`, and that is what the operator asked for. */
function fellDueUnderHold({ job, holds = [] }: Situation, { slot }: RunOfSlot): boolean {
  return holds.some((hold) => covers(hold, slot.due)) && !firesAtMostDaily(job.schedule);
}

/** A run that the store has was found by an earlier tick, and may have been held up since. */
function misfireOf(situation: Situation, run: RunOfSlot, isOvertaken: boolean, moment: number): SkipCause {
  const { job, state } = situation;
  if (!state.runs.some(({ runId }) => runId === run.runId)) return isOvertaken ? NOT_REACHED : lateness(job);
  const obstacle = whyNotNow(situation, run, moment);
  if (obstacle) return { reason: 'misfire', cause: `its time ran out while it waited: ${obstacle}` };
  return isOvertaken ? OVERTAKEN : lateness(job);
}

function lateness({ maxLateness }: Job): SkipCause {
  return { reason: 'misfire', cause: `found more than ${formatDuration(maxLateness)} late` };
}
