/** The one decision: what to do about a job now. The tick and every preview ask here. */
import type { Job } from '../manifest/manifest.ts';
import type { JobState, Owed } from '../record/job-state.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { Slot } from '../record/slot.ts';
import { formatInstant } from '../time/zone.ts';
import { backlogOf, type Situation } from './backlog.ts';
import { type Progress, startFrom } from './cursor.ts';
import { isLate, isOpenToTheEnd, judgeTurn } from './judge-slot.ts';
import { withMissed } from './missed.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';
import { mergedSkips, skipsTogether } from './skips.ts';

/** What becomes of the slot whose turn it is. */
export type Verdict =
  | { kind: 'run'; slot: Slot; owed: Owed | undefined }
  | ({ kind: 'skip'; slot: Slot } & SkipCause)
  /** It may still run, but not now. `awaited` has the jobs that must pass first, if that is why. */
  | { kind: 'wait'; slot: Slot; cause: string; awaited: Job[] }
  | { kind: 'idle' };

/** With `hasMore`, another slot has its turn as soon as this one is done with. */
export type Decision = Progress & Verdict & { hasMore?: boolean };

/** `now` settles which slots are due. `moment` is when the call would be made, which may be later. */
export function decide(job: Job, state: JobState, rules: Rules, now: number, moment = now): Decision {
  const start = startFrom(job, state, rules, now);
  if (!start.cursor.enabled) return { ...start, kind: 'idle' };
  return withMissed(decideFrom(start, { job, state, rules, now, moment }), job, state, rules, now);
}

/** The same from a given start, whether or not the job is switched on. */
export function decideFrom(start: Progress, situation: Situation): Decision {
  const { job, state, rules, now, moment } = situation;
  const owed = !start.owedSlot && state.owed && state.owed.slot.due <= now ? state.owed : undefined;
  const backlog = backlogOf(start.cursor, situation);
  if (!backlog) return decideOwed(start, owed, situation);
  if (owed && job.runsAll && !isLate(job, owed.slot, moment))
    return { ...decideOwed(start, owed, situation), hasMore: true };

  const { turn, cursor, hasMore } = backlog;
  const earlier = [...start.skips, ...backlog.earlier.skips];
  if (!turn) return { ...decideOwed({ ...start, cursor, skips: earlier }, owed, situation), hasMore };

  const { slot, others } = turn;
  // One slot of a job can be owed, and it gives way to this one.
  const progress = { ...start, cursor, hasMore, slot, owedSlot: 'missed' as const };
  const why = judgeTurn(job, slot, state, rules, moment);
  if (!why)
    return {
      ...progress,
      skips: [...earlier, ...mergedSkips(job, others, slot.due)],
      kind: 'run',
      owed: undefined,
    };
  if ('jobs' in why) {
    return {
      ...progress,
      cursor: backlog.earlier.cursor,
      skips: earlier,
      kind: 'wait',
      cause: why.cause,
      awaited: why.jobs,
    };
  }
  const skips = [...earlier, ...skipsTogether(job, slot, others, why)];
  return { ...progress, skips, kind: 'skip', reason: why.reason, cause: why.cause };
}

/** An owed slot has its record already, so what stops it makes no other. */
function decideOwed(progress: Progress, owed: Owed | undefined, { job, rules, moment }: Situation): Decision {
  if (!owed) return { ...progress, kind: 'idle' };
  const { slot, notBefore } = owed;
  if (isLate(job, slot, moment)) {
    return { ...progress, owedSlot: isOpenToTheEnd(job, slot, rules) ? 'missed' : 'dropped', kind: 'idle' };
  }
  const cause =
    notBefore !== null && notBefore > moment
      ? `the API asked for it again no sooner than ${formatInstant(notBefore, job.timezone)}`
      : skipCauseOfSlot(job, slot.due, rules, moment)?.cause;
  return cause
    ? { ...progress, kind: 'wait', slot, cause, awaited: [] }
    : { ...progress, kind: 'run', slot, owed };
}
