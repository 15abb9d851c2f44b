/** Whether jobs stand in for all that a line does, so that commenting it out stops no call. */

import type { Call, Conversion } from '../../import/calls.ts';
import { type Comparable, comparableCall, differencesOf, hasSame } from '../../import/compare.ts';
import { atSeconds } from '../../import/timing.ts';
import type { Job } from '../../manifest/manifest.ts';
import { nextSlot } from '../../schedule/slots.ts';

const SLOTS_TO_TRY = 400;

export function judgeReplacement(
  line: number,
  conversion: Conversion,
  candidates: { job: Job; sends: Comparable }[],
  now: number,
): { obstacle?: string; warning?: string } {
  const calls = conversion.calls.filter((each) => each.line === line);
  if (calls.length === 0) {
    const remark = conversion.unconverted.find((each) => each.line === line);
    return { obstacle: remark?.message ?? 'it is not understood' };
  }

  let rescheduled: Job | undefined;
  for (const call of calls) {
    const sent = comparableCall(call, conversion);
    const compared = candidates
      .filter(({ sends }) => hasSame('path', sent, sends))
      .map(({ job, sends }) => ({ job, differences: differencesOf(sent, sends) }))
      .sort((a, b) => a.differences.length - b.differences.length);
    if (!compared[0]) return { obstacle: 'it calls something else too' };
    const jobs = compared.filter(({ differences }) => differences.length === 0).map(({ job }) => job);
    if (!jobs[0]) return { obstacle: `no job sends its ${compared[0].differences.join(', ')}` };
    if (coverSlots(jobs, call, jobs[0].timezone, now)) continue;

    // One job for one line is a change of schedule. One job for two lines is a call that stops.
    const alike = conversion.calls.filter(
      (other) => other.enabled && differencesOf(sent, comparableCall(other, conversion)).length === 0,
    );
    if (alike.length > jobs.length) return { obstacle: 'no job fires at its times' };
    rescheduled = jobs[0];
  }
  return rescheduled ? { warning: `line ${line} fires at times when ${rescheduled.name} does not` } : {};
}

/** Whether one of the jobs fires at each of the call's next slots. */
function coverSlots(jobs: Job[], call: Call, timezone: string, now: number): boolean {
  const timetable = { schedule: atSeconds(call.schedule, [call.second]) ?? call.schedule, timezone };
  let slot = nextSlot(timetable, now);
  for (let count = 0; count < SLOTS_TO_TRY && slot !== undefined; count++) {
    const at = slot;
    if (!jobs.some((job) => nextSlot(job, at - 1) === at)) return false;
    slot = nextSlot(timetable, at);
  }
  return true;
}
