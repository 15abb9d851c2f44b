/** What a handler's reply comes to. */
import { FENCE_UNAVAILABLE } from '../fence/error.ts';
import type { HttpReply } from '../http/exchange.ts';
import { HEADERS, isSuccess, skipWordOf } from '../http/guard-wire.ts';
import type { Refusal } from '../http/refusal.ts';
import { parseRetryAfter } from '../http/retry-after.ts';
import type { Job } from '../manifest/manifest.ts';
import { findUnexpected, type ReplyJson, readReplyJson } from './reply-json.ts';
import { failure, type Result } from './result.ts';

/** A receipt has no body, so it gives what the body said. */
export function evaluateReply(
  job: Job,
  reply: HttpReply,
  now: number,
  { json, refusal } = readReplyJson(job, reply.body),
): Result {
  const result = { ...outcomeOf(job, reply, json, refusal), ...json };
  const header = reply.headers['retry-after'];
  if (result.outcome === 'PASS' || typeof header !== 'string') return result;
  return { ...result, retryAfter: parseRetryAfter(header, now) };
}

/** The first row that matches wins. No message quotes the body. */
function outcomeOf(
  job: Job,
  { status, headers, body, unreadable }: HttpReply,
  { numbers }: ReplyJson,
  refusal: Refusal | undefined,
): Result {
  const { expect } = job;
  const skipped = skipWordOf(status, headers[HEADERS.result]);
  if (skipped) return { outcome: 'SKIP', reason: skipped, httpStatus: status };

  if (refusal) return evaluateRefusal(status, refusal);
  if (status === 202 && job.async) return { outcome: 'RUN', reason: 'started', httpStatus: status };

  if (status >= 300 && status < 400 && !expect.status?.includes(status))
    return failure('redirect', `HTTP ${status}, and redirects are not followed`, status);
  if (!(expect.status?.includes(status) ?? isSuccess(status))) {
    return failure(
      'http-status',
      `expected HTTP ${expect.status?.join(' or ') ?? '2xx'}, found ${status}`,
      status,
    );
  }
  if (unreadable) return failure('unexpected-reply', `HTTP ${status}, but ${unreadable}`, status);
  if (expect.bodyContains !== undefined && !body.includes(expect.bodyContains)) {
    return failure('unexpected-reply', 'the reply does not contain expect.body_contains', status);
  }
  if (!expect.status && expect.bodyContains === undefined && isWebPage(body)) {
    const error = `HTTP ${status} with a web page, as many servers give for an unknown path; check the path, or give the job an \`expect\``;
    return failure('unexpected-reply', error, status);
  }
  const unexpected = [...findUnexpected(job, numbers)];
  if (unexpected.length > 0) return failure('unexpected-result', unexpected.join('; '), status);
  return { outcome: 'PASS', reason: status === 202 ? 'accepted' : 'ok', httpStatus: status };
}

/** The body decides, since Express and PHP send a plain `ok` as text/html too. */
function isWebPage(body: string): boolean {
  const start = body.replace(/^(?:\s|<\?xml[^>]*>|<!--.*?-->)*/s, '');
  return /^<(?:!doctype\s+html|html|head|body)[\s>]/i.test(start);
}

export function evaluateRefusal(status: number, refusal: Refusal): Result {
  const reason = refusal.errorCode === FENCE_UNAVAILABLE ? 'fence-unavailable' : 'api-error';
  return { ...failure(reason, `HTTP ${status} with "ok": false`, status), ...refusal };
}
