/** What a guard's own answers come to. */

import type { HttpReply } from '../http/exchange.ts';
import { CODES, type EndedReceipt, HEADERS, isSuccess, OTHER_JOB } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { evaluateRefusal, evaluateReply } from './reply.ts';
import { numbersOf, type ReplyJson, readReplyJson } from './reply-json.ts';
import type { Call } from './request.ts';
import { failure, type Result } from './result.ts';

export const ABANDONED: Result = {
  ...failure(
    'abandoned',
    'its handler started, and the guard lost track of it, as when the API dies; it may have done part of its work',
  ),
  errorCode: CODES.abandoned,
};

/** The error codes with which a guard says that it started nothing, and what each means. */
const NOT_STARTED = new Map<string | undefined, string>([
  [CODES.noRoute, 'the guard does not have this route'],
  [
    CODES.changed,
    "the guard's receipts are not those of its list; an API of several processes needs a pool for them",
  ],
  [CODES.unavailable, "the guard cannot write its receipts; see the API's log"],
  [CODES.conflict, OTHER_JOB],
  [CODES.invalid, 'the guard cannot read the request'],
]);

export function evaluateGuardedReply({ job, receipts }: Call, reply: HttpReply, now: number): Result {
  const { status, headers, body } = reply;
  if (headers[HEADERS.guard] === undefined) {
    const error = `HTTP ${status} without ${HEADERS.guard}, so not from the guard`;
    // A gateway may have given up on a handler that runs.
    if (status >= 500) return failure('connection-lost', error, status);
    // If the header was only lost on the way, nothing but a receipt would keep a resend from running.
    return failure(status >= 400 || receipts ? 'unguarded' : 'unexpected-reply', error, status);
  }
  const { json, refusal } = readReplyJson(job, body);
  const errorCode = refusal?.errorCode ?? headers[HEADERS.error]?.toString();
  if (headers[HEADERS.receipt] === 'replay')
    return evaluateOutcome(job, status, refusal && (errorCode ?? ''), json);
  if (errorCode === CODES.abandoned) return { ...ABANDONED, httpStatus: status };
  const cause = NOT_STARTED.get(errorCode);
  if (cause) return { ...failure('unguarded', cause, status), errorCode, errorMessage: json.errorMessage };
  if (errorCode && !refusal) return { ...evaluateRefusal(status, { errorCode }), ...json };
  return evaluateReply(job, reply, now, { json, refusal });
}

export function evaluateReceipt(job: Job, receipt: EndedReceipt): Result {
  const { state, http_status, error_code, result, error_message } = receipt;
  const json = {
    numbers: numbersOf(job, result),
    errorMessage: error_message ?? undefined,
    hasResult: result !== undefined,
  };
  const saidNotOk = state === 'failed' && isSuccess(http_status);
  return evaluateOutcome(job, http_status, error_code ?? (saidNotOk ? '' : undefined), json);
}

/** As the reply would have been evaluated, but for its body. There is a `code` if that said `"ok": false`. */
function evaluateOutcome(job: Job, status: number, code: string | undefined, json: ReplyJson): Result {
  const expect = {
    ...job.expect,
    bodyContains: undefined,
    result: json.hasResult ? job.expect.result : {},
  };
  const reply = { status, headers: {}, body: '' };
  const result =
    code === undefined
      ? evaluateReply({ ...job, async: undefined, expect }, reply, 0, { json, refusal: undefined })
      : evaluateRefusal(status, { errorCode: code || undefined });
  const error = result.outcome === 'PASS' ? describeUnchecked(job, json) : result.error;
  return { ...result, ...json, error, settledBy: 'receipt' };
}

function describeUnchecked({ expect }: Job, { hasResult }: ReplyJson): string | undefined {
  if (!hasResult && Object.keys(expect.result).length > 0)
    return 'expect.result was not checked, as the receipt has no result';
  return expect.bodyContains === undefined
    ? undefined
    : 'expect.body_contains was not checked, as a receipt has no body';
}
