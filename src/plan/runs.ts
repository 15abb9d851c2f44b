/** Makes the runs that decisions come to. */
import type { Job } from '../manifest/manifest.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { JobAsItWas, Run, RunOfSlot, RunResult, RunWithResult, Trigger } from '../record/run.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { isRare } from '../schedule/cadence.ts';
import { restsOnProjection } from './due.ts';
import { calendarOf, policyOf, type Rules } from './rules.ts';
import type { Stamp } from './situation.ts';
import type { Span } from './spans.ts';

export function pendingRun({ job, first, last, count }: Span, rules: Rules, stamp: Stamp): RunOfSlot {
  return {
    ...describeJob(job, last, rules),
    runId: stamp.newId(),
    jobId: job.id,
    state: 'pending',
    slot: last,
    firstAt: count > 1 ? first.at : undefined,
    count,
    isWanted: true,
    attempts: 0,
  };
}

/** A run by hand that is for no slot. No tick calls it, so it is missed unless its own call starts. */
export function extraRun(job: Job, rules: Rules, stamp: Stamp): Run {
  return {
    ...describeJob(job, slotAt(stamp.at), rules),
    runId: stamp.newId(),
    jobId: job.id,
    state: 'missed',
    slot: null,
    count: 0,
    isWanted: true,
    attempts: 0,
  };
}

/** A run that no tick is going to call. If an attempt was made, its result stays. */
export function givenUp<T extends Run>(
  run: T,
  state: 'skipped' | 'missed',
  { reason, cause }: SkipCause,
  stamp: Stamp,
  trigger: Trigger = 'schedule',
): T & RunWithResult {
  const skip: RunResult = {
    outcome: 'SKIP',
    reason,
    trigger,
    host: stamp.host,
    finishedAt: stamp.at,
    shouldRun: reason === 'misfire',
  };
  return { ...run, state, cause, result: run.result ?? skip };
}

/** A run whose slots are closed, merged or superseded. A rare job must not lose its slot to `after` in silence. */
export function unwanted(run: RunOfSlot, job: Job, skip: SkipCause, stamp: Stamp): RunOfSlot {
  if (skip.reason === 'upstream' && isRare(job)) return givenUp(run, 'missed', skip, stamp);
  const receipt = run.receipt && { ...run.receipt, sentPeriod: run.period };
  return { ...givenUp(run, 'skipped', skip, stamp), isWanted: false, period: undefined, receipt };
}

/** A run that may have been called in the time that a restored store has forgotten. */
export function forgotten<T extends Run>(run: T, stamp: Stamp): T {
  const error = 'the store was restored from a backup, and has forgotten whether this was called';
  return {
    ...run,
    state: 'unknown',
    cause: undefined,
    result: {
      outcome: 'FAIL',
      reason: 'restored',
      trigger: 'schedule',
      host: stamp.host,
      finishedAt: stamp.at,
      error,
      shouldRun: true,
    },
    receipt:
      run.count === 1
        ? {
            receiptsId: undefined,
            since: stamp.at,
            attempt: 0,
            stateBefore: run.state,
            doubt: 'restored',
            isRerun: false,
          }
        : undefined,
  };
}

export function describeJob(job: Job, slot: Slot, rules: Rules): JobAsItWas {
  return {
    jobName: job.name,
    jobType: job.type,
    lane: job.lane,
    schedule: job.schedule.text,
    timezone: job.timezone,
    mode: policyOf(job, rules).mode,
    country: calendarOf(job, rules).country,
    everySlot: job.everySlot || undefined,
    projected: restsOnProjection(job, slot, rules) || undefined,
  };
}
