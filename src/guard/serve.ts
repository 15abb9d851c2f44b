import type { IncomingMessage, ServerResponse } from 'node:http';
import { allowsDestructive } from '../env/env.ts';
import { CODES, HEADERS, isSuccess, skipWordOf } from '../http/guard-wire.ts';
import { readRefusal } from '../http/refusal.ts';
import type { Access } from './access.ts';
import type { Context } from './context.ts';
import { withDelivery } from './delivery.ts';
import { type ExecutionResult, execute, type ReplySummary } from './execution.ts';
import { handlerFailure, receiptsFailure, report, statusOf } from './failure.ts';
import { awaitHandler } from './handler.ts';
import { holdResponse } from './held-response.ts';
import type { CronHandler } from './options.ts';
import {
  expectsOtherReceipts,
  type Lookup,
  lockOfKey,
  mayStart,
  type Receipts,
  type StartRequest,
} from './receipts/receipts.ts';
import { refuse, replay, skip } from './replies.ts';

interface AdmittedCall<Request, Response> {
  request: Request;
  response: Response;
  access: Access;
  handler: CronHandler<Request, Response>;
  destructive: boolean;
  locks: string[];
  start?: StartRequest | undefined;
}

export async function serveCall<Request extends IncomingMessage, Response extends ServerResponse>(
  context: Context,
  { request, response, access, handler, destructive, locks, start }: AdmittedCall<Request, Response>,
): Promise<void> {
  const { options, codePrefix, receipts } = context;
  const { responseTimeoutMs = 600_000, maxResponseBytes = 1024 * 1024 } = options;
  if (destructive && !allowsDestructive(access, request.headers['x-dispatch-trigger'])) {
    return refuse(response, 403, `${codePrefix}DESTRUCTIVE_DISABLED`);
  }

  const held = holdResponse(response, maxResponseBytes);
  const result = await execute(context, {
    handler,
    locks,
    start,
    report: (error) => report(options, request, error),
    async run() {
      await withDelivery(access.externalDelivery, () =>
        awaitHandler((next) => handler(request, response, next), held, responseTimeoutMs),
      );
      return summarizeReply(response, held.body());
    },
  });
  try {
    if (result.hasStarted && !result.failure) return held.send();
  } catch (cause) {
    result.failure = handlerFailure(cause);
    report(options, request, result.failure);
  }

  // If this key has run before, the reply says so, whatever else kept the handler from starting.
  let lookup: Lookup | undefined;
  if (start && receipts && !result.hasStarted && result.failure?.code !== CODES.unavailable) {
    try {
      lookup = await readReceipt(context, receipts, start.key);
    } catch (cause) {
      result.failure = receiptsFailure(cause);
      report(options, request, result.failure);
    }
  }
  held.replace(() =>
    start && lookup && !mayStart(start, lookup)
      ? answerRepeat(response, start, lookup)
      : answer(response, result),
  );
}

export async function readReceipt({ running }: Context, receipts: Receipts, key: string): Promise<Lookup> {
  const lookup = await receipts.read(key);
  // A handler whose connection was lost looks abandoned to the database, but may still be running in this process.
  const isRunningHere = lookup.receipt.state === 'abandoned' && running.has(lockOfKey(key));
  return isRunningHere ? { ...lookup, receipt: { state: 'running' } } : lookup;
}

function answer(
  response: ServerResponse,
  { failure, skip: word = 'already-running' }: ExecutionResult,
): void {
  if (failure) refuse(response, statusOf(failure), failure.code);
  else skip(response, word);
}

function answerRepeat(response: ServerResponse, start: StartRequest, { id, receipt }: Lookup): void {
  if (expectsOtherReceipts(start, id)) refuse(response, 409, CODES.changed);
  else if (receipt.state === 'abandoned') refuse(response, 409, CODES.abandoned);
  else if ('http_status' in receipt) replay(response, receipt);
  else skip(response, 'already-running');
}

function summarizeReply(response: ServerResponse, body: Buffer): ReplySummary {
  const status = Math.trunc(response.statusCode);
  if (!(status >= 100 && status <= 999)) throw new Error('it set a status that HTTP does not have');
  const refusal = readRefusal(new TextDecoder().decode(body));
  // A handler that skips in the guard's words has still used up its key, and has not passed.
  const code =
    skipWordOf(status, response.getHeader(HEADERS.result)) ?? (refusal && (refusal.errorCode ?? ''));
  const hasPassed = isSuccess(status) && code === undefined;
  return { state: hasPassed ? 'passed' : 'failed', http_status: status, error_code: code ?? null };
}
