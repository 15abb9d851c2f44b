import type { Job } from '../config/manifest.ts';
import type { HttpReply } from '../http/exchange.ts';
import { parseRetryAfter } from '../http/retry-after.ts';
import { failure, type Result } from './result.ts';

export function judgeReply(job: Job, reply: HttpReply, now: number): Result {
  const result = verdictOn(job, reply);
  const header = reply.headers['retry-after'];
  if (result.outcome === 'PASS' || typeof header !== 'string') return result;
  return { ...result, retryAfter: parseRetryAfter(header, now) };
}

/** The first row that matches wins. No message quotes the body. */
function verdictOn({ expect }: Job, { status, headers, body, unreadable }: HttpReply): Result {
  const guardResult = headers['x-dev-cron-result'];
  const isSuccess = status >= 200 && status < 300;
  if (isSuccess && (guardResult === 'maintenance' || guardResult === 'already-running')) {
    return { outcome: 'SKIP', reason: guardResult, status };
  }

  const refusal = readRefusal(body);
  if (refusal) {
    const reason =
      refusal.errorCode === 'CRON_DEV_DATA_FENCE_UNAVAILABLE' ? 'fence-unavailable' : 'api-error';
    return { ...failure(reason, `HTTP ${status} with "ok": false`, status), ...refusal };
  }

  if (status >= 300 && status < 400)
    return failure('redirect', `HTTP ${status}, and redirects are not followed`, status);
  if (!(expect.status?.includes(status) ?? isSuccess)) {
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
  return { outcome: 'PASS', reason: 'ok', status };
}

function readRefusal(body: string): Pick<Result, 'errorCode' | 'requestId'> | undefined {
  try {
    const { ok, error } = JSON.parse(body);
    return ok === false
      ? { errorCode: textOf(error?.error_code), requestId: textOf(error?.request_id) }
      : undefined;
  } catch {
    return saysNotOk(body) ? {} : undefined;
  }
}

/** JSON that was cut off at the size limit does not parse, and its `"ok": false` must still be heard. */
function saysNotOk(body: string): boolean {
  if (!body.trimStart().startsWith('{')) return false;
  let depth = 0;
  for (const [token] of body.matchAll(/"ok"\s*:\s*false|"(?:[^"\\]|\\.)*"?|[{}]/g)) {
    if (token === '{') depth++;
    else if (token === '}') depth--;
    else if (depth === 1 && /^"ok"\s*:/.test(token)) return true;
  }
  return false;
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}
