import type { IncomingMessage } from 'node:http';
import { messageOf } from '../errors/cause.ts';
import { CODES } from '../http/guard-wire.ts';
import type { CronGuardOptions } from './options.ts';
import { withAdvice } from './receipts/mysql.ts';

/** The reply shows only the `code`. `onError` gets the whole error. */
export type Failure = Error & { code: string };

const HANDLER_FAILED = 'CRON_HANDLER_FAILED';

export function failure(code: string, what: string, cause: unknown): Failure {
  return Object.assign(new Error(`${what}: ${messageOf(cause)}`, { cause }), { code });
}

export function handlerFailure(cause: unknown): Failure {
  return failure(HANDLER_FAILED, 'The cron handler failed', cause);
}

export function receiptsFailure(cause: unknown): Failure {
  return failure(CODES.unavailable, 'The receipts are unavailable', withAdvice(cause));
}

export function statusOf({ code }: Failure): number {
  return code === HANDLER_FAILED ? 500 : 503;
}

/** A hook that throws or rejects must not take the API down, nor hide the failure that it was given. */
export async function report({ onError }: CronGuardOptions, request: IncomingMessage, error: Failure) {
  // The stack, and not the error itself, whose properties may hold a request with its token.
  const stack = error.cause instanceof Error ? `\n${error.cause.stack}` : '';
  const print = () => console.error('cron-dispatch/guard: %s: %s%s', error.code, error.message, stack);
  try {
    await (onError ? onError(error, request) : print());
  } catch {
    print();
  }
}
