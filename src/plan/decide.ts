/** The one decision: what to do about a job now. The tick and every preview ask here. */
import type { Job } from '../config/manifest.ts';
import type { JobState, Owed } from '../record/job-state.ts';
import type { SkipCause } from '../record/reasons.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { previousSlot } from '../schedule/slots.ts';
import { floorTo, formatDuration, SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { type Progress, startFrom } from './cursor.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import { earlierSkips } from './skips.ts';

/** What becomes of the job's latest slot. */
export type Verdict =
  | { kind: 'run'; slot: Slot; owed: Owed | undefined }
  | ({ kind: 'skip'; slot: Slot } & SkipCause)
  /** It may still run, but not now. */
  | { kind: 'wait'; slot: Slot; cause: string }
  | { kind: 'idle' };

export type Decision = Progress & Verdict;

/** `now` settles which slots are due. `moment` is when the call would be made, which may be later. */
export function decide(job: Job, state: JobState, rules: Rules, now: number, moment = now): Decision {
  const start = startFrom(job, state, rules, now);
  const { cursor } = start;
  if (!cursor.enabled) return { ...start, kind: 'idle' };

  const latest = previousSlot(job, now, cursor.at);
  if (latest === undefined) {
    const owed = cursor === state.cursor ? state.owed : undefined;
    return { ...start, ...(owed && owed.slot.due <= now ? judgeOwed(job, owed, rules, moment) : IDLE) };
  }

  const slot = slotAt(latest);
  const isClaimed = state.claimed.includes(slot.at);
  const cause = isClaimed
    ? undefined
    : (skipCauseOfSlot(job, slot.due, rules, moment) ?? checkLateness(job, slot, moment));
  const skips = earlierSkips(job, { after: cursor.at, latest, cause }, state.claimed, rules);
  const progress = { ...start, cursor: { ...cursor, at: slot.at }, skips: [...start.skips, ...skips] };
  if (isClaimed) return { ...progress, kind: 'idle' };
  return cause
    ? { ...progress, kind: 'skip', slot, ...cause }
    : { ...progress, kind: 'run', slot, owed: undefined };
}

const IDLE: Verdict = { kind: 'idle' };

/** An owed slot has its record already, so what stops it makes no other. */
function judgeOwed(job: Job, owed: Owed, rules: Rules, moment: number): Verdict {
  const { slot, notBefore } = owed;
  if (checkLateness(job, slot, moment)) return IDLE;
  if (notBefore !== null && notBefore > moment) {
    const cause = `the API asked for it again no sooner than ${formatInstant(notBefore, job.timezone)}`;
    return { kind: 'wait', slot, cause };
  }
  const stopped = skipCauseOfSlot(job, slot.due, rules, moment);
  return stopped ? { kind: 'wait', slot, cause: stopped.cause } : { kind: 'run', slot, owed };
}

/** In whole seconds, so that a slot is not lost to the few milliseconds that a process takes to start. */
function checkLateness({ maxLateness }: Job, slot: Slot, moment: number): SkipCause | undefined {
  if (floorTo(moment - slot.due, SECOND) <= maxLateness) return undefined;
  return { reason: 'misfire', cause: `found more than ${formatDuration(maxLateness)} late` };
}
