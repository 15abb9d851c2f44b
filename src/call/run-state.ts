/** What a call does to its run's state. It is pure: `tick/call-job.ts` makes the requests and the writes. */
import type { Site } from '../manifest/site.ts';
import { type Ending, isUnstarted, type Reason } from '../record/reasons.ts';
import type { AwaitedReceipt, Claim, Run, RunState, RunWithResult } from '../record/run.ts';
import { isRare } from '../schedule/cadence.ts';
import { timetableOf } from '../schedule/slots.ts';
import { formatWholeDuration } from '../time/duration.ts';

const IN_DOUBT: Reason[] = ['timeout', 'connection-lost', 'interrupted', 'abandoned', 'restored'];

/** The state that a result gives its run. Undefined when the handler provably never started. */
export function stateAfter(result: Ending): RunState | undefined {
  const { outcome, reason, httpStatus, settledBy } = result;
  if (outcome === 'PASS') return 'passed';
  if (outcome === 'RUN') return 'running';
  if (isUnstarted(result)) return undefined;
  // A guard says that its fence failed both before and after a handler.
  const isFenceInDoubt = reason === 'fence-unavailable' && httpStatus === 503 && !settledBy;
  const mayBeRunning = reason === 'unexpected-reply' && httpStatus === 202;
  return isFenceInDoubt || mayBeRunning || IN_DOUBT.includes(reason) ? 'unknown' : 'failed';
}

/**
 * A run whose handler did not start goes back to the state that it had. But maintenance ends a pending run, which is
 * then missed in production, or if its job is rare.
 */
export function stateIfUnstarted(run: Run, { outcome, reason }: Ending, { environment }: Site): RunState {
  if (!run.slot) return outcome === 'SKIP' ? 'skipped' : 'missed';
  if (run.state !== 'pending' || reason !== 'maintenance') return run.state;
  return environment === 'production' || isRare(timetableOf(run)) ? 'missed' : 'skipped';
}

/** The run of a process that died during its call. */
export function interrupted(run: Run, { trigger, host, shouldRun, startedAt }: Claim): RunWithResult {
  const attempt = run.attempts + 1;
  const unsettled = run.receipt ? NOT_SETTLED : '';
  return {
    ...run,
    state: 'unknown',
    claim: undefined,
    cause: undefined,
    retryAt: undefined,
    attempts: attempt,
    receipt: run.receipt && { ...run.receipt, doubt: 'interrupted', attempt },
    result: {
      outcome: 'FAIL',
      reason: 'interrupted',
      trigger,
      host,
      shouldRun,
      attempt,
      startedAt,
      error: `the process ended during the call, which may have run${unsettled}`,
    },
  };
}

/** An `async` run that the API has started. It is asked about at `location`, or else by the guard's `receipt`. */
export function started(
  run: RunWithResult,
  claim: Claim,
  { deadline }: { deadline: number },
  receipt: AwaitedReceipt | undefined,
  location: string | undefined,
): RunWithResult {
  const { startedAt = claim.startedAt } = run.result;
  const unguarded = {
    receiptsId: undefined,
    since: startedAt,
    stateBefore: claim.stateBefore,
    isRerun: false,
  };
  return {
    ...run,
    claim: { ...claim, startedAt, deadline: startedAt + deadline, isAsync: true },
    result: { ...run.result, finishedAt: undefined },
    receipt: { ...(receipt ?? unguarded), attempt: run.attempts, doubt: 'timeout', location },
  };
}

/** An `async` run that has not ended by its deadline. It is still asked about, so a later answer settles it. */
export function overdue(run: RunWithResult, { startedAt, deadline }: Claim): RunWithResult {
  const error = `it started, and had not ended after ${formatWholeDuration(deadline - startedAt)}; it may still be running`;
  return {
    ...run,
    state: 'unknown',
    claim: undefined,
    result: { ...run.result, outcome: 'FAIL', reason: 'timeout', finishedAt: deadline, error },
  };
}

export const NOT_SETTLED = '; no receipt has settled it';
