/** What a call does to its run's state. It is pure: `tick/call-job.ts` makes the requests and the writes. */
import type { Site } from '../manifest/site.ts';
import { isUnstarted, type Reason } from '../record/reasons.ts';
import type { Claim, Run, RunResult, RunState, RunWithResult } from '../record/run.ts';
import { isRare } from '../schedule/cadence.ts';
import { timetableOf } from '../schedule/slots.ts';

type Judged = Pick<RunResult, 'outcome' | 'reason' | 'httpStatus' | 'settledBy'>;

const IN_DOUBT: Reason[] = ['timeout', 'connection-lost', 'interrupted', 'abandoned', 'restored'];

/** The state that a result gives its run. Undefined when the handler provably never started. */
export function stateAfter(result: Judged): RunState | undefined {
  const { outcome, reason, httpStatus, settledBy } = result;
  if (outcome === 'PASS') return 'passed';
  if (isUnstarted(result)) return undefined;
  // A guard says that its fence failed both before and after a handler.
  const isFenceInDoubt = reason === 'fence-unavailable' && httpStatus === 503 && !settledBy;
  return isFenceInDoubt || IN_DOUBT.includes(reason) ? 'unknown' : 'failed';
}

/** A run whose handler did not start goes back to what it was. Maintenance ends its wait: in production or for a rare job, as a loss. */
export function stateIfUnstarted(run: Run, { outcome, reason }: Judged, { environment }: Site): RunState {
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

export const NOT_SETTLED = '; no receipt has settled it';
