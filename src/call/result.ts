import { REDACTED, redact } from '../errors/redact.ts';
import type { FailReason, Outcome, Reason } from '../record/reasons.ts';
import type { Numbers } from '../record/run.ts';
import type { ReplyJson } from './reply-json.ts';

/** What came of one attempt. */
export interface Result extends ReplyJson {
  outcome: Outcome;
  reason: Reason;
  httpStatus?: number | undefined;
  error?: string | undefined;
  errorCode?: string | undefined;
  requestId?: string | undefined;
  /** How many milliseconds from now the API asked to be left alone. */
  retryAfter?: number | undefined;
  settledBy?: 'receipt' | undefined;
  /** For a run that has started: where to ask how it ends, if no guard keeps its receipt. */
  location?: string | undefined;
}

const MAX_TEXT = 500;
const MAX_ERROR_MESSAGE = 300;
/** A text is cut for good only after it is redacted, or the start of a secret could stay. */
const MAX_REDACTED = 32 * 1024;
/** Fewer characters of a secret say nothing, and may be there by chance. */
const SHORTEST_HINT = 4;

export function failure(reason: FailReason, error: string, httpStatus?: number): Result {
  return { outcome: 'FAIL', reason, error, httpStatus };
}

/** What a run keeps of it. */
export function fieldsOf(result: Result, secrets: string[]) {
  const { outcome, numbers } = result;
  const clean = (text: string | undefined, length = MAX_TEXT) =>
    text && [...redact(text.slice(0, MAX_REDACTED), secrets).toWellFormed()].slice(0, length).join('');
  const cleanNumbers = Object.entries(numbers ?? {}).map(([name, value]) => [clean(name), value]);
  return {
    outcome,
    reason: result.reason,
    httpStatus: result.httpStatus,
    error: clean(result.error),
    errorCode: clean(result.errorCode),
    requestId: clean(result.requestId),
    errorMessage:
      outcome === 'FAIL' ? clean(withoutCutSecret(result, secrets), MAX_ERROR_MESSAGE) : undefined,
    numbers: numbers && (Object.fromEntries(cleanNumbers) as Numbers),
    settledBy: result.settledBy,
  };
}

/** A guard cuts a receipt's text before anyone has redacted it, so it may end in the start of a secret. */
function withoutCutSecret({ errorMessage: text, settledBy }: Result, secrets: string[]): string | undefined {
  if (!settledBy || !text || [...text].length !== MAX_ERROR_MESSAGE) return text;
  for (let start = 0; start <= text.length - SHORTEST_HINT; start++) {
    if (secrets.some((secret) => secret.startsWith(text.slice(start))))
      return text.slice(0, start) + REDACTED;
  }
  return text;
}
