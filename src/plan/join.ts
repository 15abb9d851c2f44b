/** Neighbouring slots that were not called for one reason share a run, so that an outage costs a few rows. */
import type { Job } from '../manifest/manifest.ts';
import type { RunOfSlot } from '../record/run.ts';
import { firstSlotOf } from '../record/span.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { nextSlot, timetableOf } from '../schedule/slots.ts';

/** `stored` has the ids of the runs that the store has. Only the skips of a sub-minute job continue such a run. */
export function joinNeighbours(job: Job, runs: RunOfSlot[], stored: ReadonlySet<string>): RunOfSlot[] {
  const mayContinue = (run: RunOfSlot) =>
    !stored.has(run.runId) || (run.state === 'skipped' && isSubMinute(job.schedule));
  const joined: RunOfSlot[] = [];
  for (const run of runs) {
    const before = joined.at(-1);
    if (before && !job.move && !stored.has(run.runId) && mayContinue(before) && belongTogether(before, run)) {
      const firstAt = firstSlotOf(before).at;
      joined[joined.length - 1] = { ...run, runId: before.runId, firstAt, count: before.count + run.count };
    } else {
      joined.push(run);
    }
  }
  return joined;
}

function belongTogether(before: RunOfSlot, run: RunOfSlot): boolean {
  const reason = run.result?.reason;
  const isAlike =
    reason !== undefined &&
    reason === before.result?.reason &&
    (reason === 'misfire' || before.cause === run.cause) &&
    before.state === run.state &&
    before.isWanted === run.isWanted &&
    before.attempts === 0 &&
    before.ack === run.ack &&
    before.schedule === run.schedule &&
    before.timezone === run.timezone;
  // A receipt may yet settle a slot that is unknown.
  if (!isAlike || run.state === 'unknown') return false;
  const { at } = firstSlotOf(run);
  return nextSlot(timetableOf(run), before.slot.at, at) === at;
}
