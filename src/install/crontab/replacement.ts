/** Whether jobs do all that a crontab line does, so that no call is lost when the line is commented out. */

import type { Call, Conversion } from '../../import/calls.ts';
import { type Comparable, comparableCall, differencesOf, hasSame } from '../../import/compare.ts';
import { atSeconds } from '../../import/timing.ts';
import type { Job } from '../../manifest/manifest.ts';
import { nextSlot } from '../../schedule/slots.ts';

const SLOTS_TO_TRY = 400;

export function evaluateReplacement(
  line: number,
  conversion: Conversion,
  candidates: { job: Job; jobRequest: Comparable }[],
  now: number,
): { obstacle?: string; warning?: string } {
  const calls = conversion.calls.filter((each) => each.line === line);
  if (calls.length === 0) {
    const remark = conversion.unconverted.find((each) => each.line === line);
    return { obstacle: remark?.message ?? 'dispatch cannot tell what it does' };
  }

  let rescheduled: Job | undefined;
  for (const call of calls) {
    const lineRequest = comparableCall(call, conversion);
    const compared = candidates
      .filter(({ jobRequest }) => hasSame('path', lineRequest, jobRequest))
      .map(({ job, jobRequest }) => ({ job, differences: differencesOf(lineRequest, jobRequest) }))
      .sort((a, b) => a.differences.length - b.differences.length);
    if (!compared[0]) return { obstacle: 'it calls something else too' };
    const jobs = compared.filter(({ differences }) => differences.length === 0).map(({ job }) => job);
    if (!jobs[0]) return { obstacle: `no job sends its ${compared[0].differences.join(', ')}` };
    if (coverSlots(jobs, call, jobs[0].timezone, now)) continue;

    // With a job for each such line, only the schedule changes. With fewer jobs than lines, a call would be lost.
    const alike = conversion.calls.filter(
      (other) => other.enabled && differencesOf(lineRequest, comparableCall(other, conversion)).length === 0,
    );
    if (alike.length > jobs.length) return { obstacle: 'no job fires at its times' };
    rescheduled = jobs[0];
  }
  return rescheduled
    ? {
        warning: `line ${line} fires at times when ${rescheduled.name} does not; those calls stop once the job replaces the line`,
      }
    : {};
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
