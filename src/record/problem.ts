/** When a run becomes a problem, and when it stops being one. `status` and the alerts show the open problems. */
import { dueOf, type Run, settledState } from './run.ts';

/** A job's runs that have failed since it last passed. */
export interface Failures {
  /** The latest that is not acknowledged, or else the latest. */
  last: Run;
  /** The latest that is neither acknowledged nor a slot that was missed in the end. */
  lastNotMissed?: Run | undefined;
  count: number;
  since: number;
  /** How many slots of them are not acknowledged. */
  openSlots: number;
  /** When the first of those was due. */
  firstDue?: number | undefined;
}

/** A job's missed slots that are open. */
export interface MissedSlots {
  last: Run;
  count: number;
  /** When the first and the last of them were due. */
  from: number;
  to: number;
}

export interface JobProblems {
  failures?: Failures;
  missed?: MissedSlots;
  /** The latest run that is acknowledged, and that no PASS has covered. */
  acknowledged?: Run;
}

/** Undefined when the job has no failure, or each one is acknowledged. */
export function openFailures(problems: JobProblems | undefined): Failures | undefined {
  return problems?.failures?.last.problem?.status === 'open' ? problems.failures : undefined;
}

/** Whether the change loses a slot, and nobody has acknowledged that ahead. */
export function becomesMissed(before: Run | undefined, after: Run): boolean {
  const isMissed = (run: Run | undefined) => run !== undefined && settledState(run) === 'missed';
  return after.slot !== null && isMissed(after) && !isMissed(before) && !after.ack?.isForSlot;
}

/** `after`, with the problem that the change leaves it. Runs that were due before `coveredBefore` get none, unless every slot counts. */
export function withProblem(before: Run | undefined, after: Run, coveredBefore: number, now: number): Run {
  if (after.state === 'passed') return { ...after, hasFailed: undefined, problem: undefined };
  const { result, ack } = after;
  const fails = hasJustFailed(before, after);
  const isKnownFailure = fails && result?.trigger === 'schedule' && ack?.reason === result.reason;
  // A restore does not bring back a missed slot that was dealt with.
  const wasDealtWith =
    result?.reason === 'restored' && before?.state === 'missed' && before.problem?.status !== 'open';
  const isLost = becomesMissed(before, after);
  if (!isLost && (!fails || isKnownFailure || wasDealtWith)) return after;

  const since = after.problem?.since ?? result?.startedAt ?? now;
  return {
    ...after,
    hasFailed: after.hasFailed || fails,
    problem: !after.everySlot && dueOf(after) < coveredBefore ? undefined : { status: 'open', since },
    ack: undefined,
  };
}

/** An attempt that is about to be retried is no failure yet. A retry that is turned away does not hide it. */
function hasJustFailed(before: Run | undefined, { state, result }: Run): boolean {
  if (state === 'running' || result === before?.result) return false;
  const isNewState = !before || settledState(before) !== state;
  return result?.outcome === 'FAIL' || (isNewState && (state === 'failed' || state === 'unknown'));
}
