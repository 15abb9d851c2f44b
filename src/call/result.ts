import type { FailReason, Outcome, Reason } from '../record/reasons.ts';

/** What came of one attempt. */
export interface Result {
  outcome: Outcome;
  reason: Reason;
  status?: number | undefined;
  error?: string | undefined;
  errorCode?: string | undefined;
  requestId?: string | undefined;
  /** How many milliseconds from now the API asked to be left alone. */
  retryAfter?: number | undefined;
}

export function failure(reason: FailReason, error: string, status?: number): Result {
  return { outcome: 'FAIL', reason, error, status };
}

/** Anything but a request that never left, or a guard's word that it called no handler. */
export function mayHaveRun({ outcome, reason }: Result): boolean {
  return outcome !== 'SKIP' && reason !== 'unreachable';
}
