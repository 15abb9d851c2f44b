import type { IncomingMessage, ServerResponse } from 'node:http';
import { allowsDestructive } from '../env/env.ts';
import { CODES, HEADERS, isSuccess, skipWordOf } from '../http/guard-wire.ts';
import { readRefusal } from '../http/refusal.ts';
import type { Access } from './access.ts';
import type { Context } from './context.ts';
import { withDelivery } from './delivery.ts';
import { handlerFailure, receiptsFailure, report, statusOf } from './failure.ts';
import { runHandler } from './handler.ts';
import { holdResponse } from './held-response.ts';
import type { CronHandler } from './options.ts';
import {
  type Found,
  isChanged,
  lockOfKey,
  mayStart,
  type Receipts,
  type Start,
} from './receipts/receipts.ts';
import { refuse, replay, skip } from './replies.ts';
import { type TurnEnd, takeTurn, type Verdict } from './turn.ts';

/** An admitted request for a handler. */
export interface Call<Request, Response> {
  request: Request;
  response: Response;
  access: Access;
  handler: CronHandler<Request, Response>;
  destructive: boolean;
  locks: string[];
  start?: Start | undefined;
}

export async function serveCall<Request extends IncomingMessage, Response extends ServerResponse>(
  context: Context,
  { request, response, access, handler, destructive, locks, start }: Call<Request, Response>,
): Promise<void> {
  const { options, prefix, receipts } = context;
  const { responseTimeoutMs = 600_000, maxResponseBytes = 1024 * 1024 } = options;
  if (destructive && !allowsDestructive(access, request.headers['x-dispatch-trigger'])) {
    return refuse(response, 403, `${prefix}DESTRUCTIVE_DISABLED`);
  }

  const held = holdResponse(response, maxResponseBytes);
  const end = await takeTurn(context, {
    handler,
    locks,
    start,
    report: (error) => report(options, request, error),
    async run() {
      await withDelivery(access.externalDelivery, () =>
        runHandler((next) => handler(request, response, next), held, responseTimeoutMs),
      );
      return verdictOn(response, held.body());
    },
  });
  try {
    if (end.hasStarted && !end.failure) return held.send();
  } catch (cause) {
    end.failure = handlerFailure(cause);
    report(options, request, end.failure);
  }

  // A key that has run must say so, whatever kept this request from starting.
  let found: Found | undefined;
  if (start && receipts && !end.hasStarted && end.failure?.code !== CODES.unavailable) {
    try {
      found = await readReceipt(context, receipts, start.key);
    } catch (cause) {
      end.failure = receiptsFailure(cause);
      report(options, request, end.failure);
    }
  }
  held.replace(() =>
    start && found && !mayStart(start, found) ? answerRepeat(response, start, found) : answer(response, end),
  );
}

export async function readReceipt({ running }: Context, receipts: Receipts, key: string): Promise<Found> {
  const found = await receipts.read(key);
  // The database forgets a handler with its connection, and this process may know better.
  const isHere = found.receipt.state === 'abandoned' && running.has(lockOfKey(key));
  return isHere ? { ...found, receipt: { state: 'running' } } : found;
}

function answer(response: ServerResponse, { failure, skip: word = 'already-running' }: TurnEnd): void {
  if (failure) refuse(response, statusOf(failure), failure.code);
  else skip(response, word);
}

function answerRepeat(response: ServerResponse, start: Start, { id, receipt }: Found): void {
  if (isChanged(start, id)) refuse(response, 409, CODES.changed);
  else if (receipt.state === 'abandoned') refuse(response, 409, CODES.abandoned);
  else if ('http_status' in receipt) replay(response, receipt);
  else skip(response, 'already-running');
}

function verdictOn(response: ServerResponse, body: Buffer): Verdict {
  const status = Math.trunc(response.statusCode);
  if (!(status >= 100 && status <= 999)) throw new Error('it set a status that HTTP does not have');
  const refusal = readRefusal(new TextDecoder().decode(body));
  // A handler that skips in the guard's words has still used up its key, and has not passed.
  const code =
    skipWordOf(status, response.getHeader(HEADERS.result)) ?? (refusal && (refusal.errorCode ?? ''));
  const hasPassed = isSuccess(status) && code === undefined;
  return { state: hasPassed ? 'passed' : 'failed', http_status: status, error_code: code ?? null };
}
