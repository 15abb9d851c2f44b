import { redact } from '../errors/redact.ts';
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
  settledBy?: 'receipt' | undefined;
}

const MAX_TEXT = 500;

export function failure(reason: FailReason, error: string, status?: number): Result {
  return { outcome: 'FAIL', reason, error, status };
}

/** What a run keeps of it. */
export function fieldsOf(result: Result, secrets: string[]) {
  const clean = (text: string | undefined) =>
    text === undefined ? undefined : redact(text, secrets).slice(0, MAX_TEXT).toWellFormed();
  return {
    outcome: result.outcome,
    reason: result.reason,
    httpStatus: result.status,
    error: clean(result.error),
    errorCode: clean(result.errorCode),
    requestId: clean(result.requestId),
    settledBy: result.settledBy,
  };
}
