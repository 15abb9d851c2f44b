/** The one decision: what to do about a job now. The tick and every preview ask here. */
import type { Job } from '../config/manifest.ts';
import type { JobState, Owed } from '../record/job-state.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { Slot } from '../record/slot.ts';
import { timetableOf } from '../schedule/slots.ts';
import { floorTo, formatDuration, SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { backlogOf, mergedSkips, skipsTogether } from './backlog.ts';
import { type Progress, startFrom } from './cursor.ts';
import { isMissed, missedOf } from './missed.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import { joinNeighbours, type Why } from './skips.ts';

/** What becomes of the slot whose turn it is. */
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
  if (!start.cursor.enabled) return { ...start, kind: 'idle' };
  const decision = decideFrom(start, job, state, rules, now, moment);
  return withMissed(decision, job, state, rules, now);
}

/** The same from a given start, whether or not the job is switched on. */
export function decideFrom(
  start: Progress,
  job: Job,
  state: JobState,
  rules: Rules,
  now: number,
  moment = now,
): Decision {
  const backlog = backlogOf(job, start.cursor, state.claimed, rules, now);
  const earlier = [...start.skips, ...(backlog?.earlier ?? [])];
  const progress = { ...start, cursor: backlog?.cursor ?? start.cursor, skips: earlier };
  if (!backlog?.turn) {
    const owed = start.owedSlot ? undefined : state.owed;
    return owed && owed.slot.due <= now
      ? decideOwed(progress, job, owed, rules, moment)
      : { ...progress, kind: 'idle' };
  }

  const { slot, others } = backlog.turn;
  // Only a job's latest slot can be owed.
  const overtaking = { ...progress, owedSlot: 'missed' as const };
  const why = whyNot(job, slot, rules, moment);
  if (!why) {
    const skips = [...earlier, ...mergedSkips(job, others, slot.due)];
    return { ...overtaking, skips, kind: 'run', slot, owed: undefined };
  }
  const skips = [...earlier, ...skipsTogether(job, slot, others, why)];
  return { ...overtaking, skips, kind: 'skip', slot, reason: why.reason, cause: why.cause };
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
  const isLoss =
    owed.slot.due <= now && isMissed({ ...job, ...timetableOf(owed.record) }, owed.slot, circumstances);
  return { ...progress, skips, owedSlot: isLoss ? 'missed' : 'dropped' };
}

function whyNot(job: Job, slot: Slot, rules: Rules, moment: number): Why | undefined {
  const [stopped, late] = [skipCauseOfSlot(job, slot.due, rules, moment), checkLateness(job, slot, moment)];
  // A pause that began after the slot's window had closed gives the reason, but did not cause the loss.
  return stopped ? { ...stopped, isLost: Boolean(late) && isOpenToTheEnd(job, slot, rules) } : late;
}

/** An owed slot has its record already, so what stops it makes no other. */
function decideOwed(progress: Progress, job: Job, owed: Owed, rules: Rules, moment: number): Decision {
  const { slot, notBefore } = owed;
  if (checkLateness(job, slot, moment)) {
    return { ...progress, owedSlot: isOpenToTheEnd(job, slot, rules) ? 'missed' : 'dropped', kind: 'idle' };
  }
  if (notBefore !== null && notBefore > moment) {
    const cause = `the API asked for it again no sooner than ${formatInstant(notBefore, job.timezone)}`;
    return { ...progress, kind: 'wait', slot, cause };
  }
  const stopped = skipCauseOfSlot(job, slot.due, rules, moment);
  return stopped
    ? { ...progress, kind: 'wait', slot, cause: stopped.cause }
    : { ...progress, kind: 'run', slot, owed };
}

function isOpenToTheEnd(job: Job, { due }: Slot, rules: Rules): boolean {
  return !skipCauseOfSlot(job, due, rules, due + job.maxLateness);
}

/** In whole seconds, so that a slot is not lost to the few milliseconds that a process takes to start. */
function checkLateness({ maxLateness }: Job, slot: Slot, moment: number): Why | undefined {
  if (floorTo(moment - slot.due, SECOND) <= maxLateness) return undefined;
  return { reason: 'misfire', cause: `found more than ${formatDuration(maxLateness)} late`, isLost: true };
}
