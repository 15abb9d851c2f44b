import type { IncomingMessage, ServerResponse } from 'node:http';
import { allowsDestructive } from '../config/env.ts';
import { messageOf } from '../errors/cause.ts';
import { FenceError } from '../fence/error.ts';
import { DEFAULT_TIMEOUT, withFence } from '../fence/fence.ts';
import { type Access, isAdmitted, readAccess } from './access.ts';
import { withDelivery } from './delivery.ts';
import { runHandler } from './handler.ts';
import { holdResponse } from './held-response.ts';
import { type CronGuard, type CronGuardOptions, checkOptions } from './options.ts';

/** Throws when the token is missing or short, or when production has a `DEV_CRON_*` variable set. */
export function createCronGuard(options: CronGuardOptions = {}): CronGuard {
  checkOptions(options);
  const { environment } = readAccess(options);
  const prefix = environment === 'production' ? 'CRON_' : 'CRON_DEVELOPMENT_';
  const { responseTimeoutMs = 600_000, maxResponseBytes = 1024 * 1024 } = options;
  const fence = options.fence && { ...options.fence, timeout: options.fence.timeoutMs ?? DEFAULT_TIMEOUT };
  const running = new Set<unknown>();

  const admit = (request: IncomingMessage): Access | undefined => {
    try {
      const access = readAccess(options);
      return isAdmitted(request, access) ? access : undefined;
    } catch (cause) {
      report(options, request, failure(`${prefix}ACCESS_DENIED`, 'The cron settings cannot be read', cause));
      return undefined;
    }
  };

  return (handler, { destructive = false } = {}) =>
    async (request, response) => {
      const access = admit(request);
      if (!access) return refuse(response, 403, `${prefix}ACCESS_DENIED`);
      if (destructive && !allowsDestructive(access, request.headers['x-dispatch-trigger'])) {
        return refuse(response, 403, `${prefix}DESTRUCTIVE_DISABLED`);
      }
      // Behind a fence, a second handler would find our own lock taken and mistake it for maintenance.
      if (fence ? running.size > 0 : running.has(handler)) return skip(response, 'already-running');

      running.add(handler);
      const held = holdResponse(response, maxResponseBytes);
      const work = () =>
        withDelivery(access.externalDelivery, () =>
          runHandler((next) => handler(request, response, next), held, responseTimeoutMs),
        );
      try {
        const passage = await (fence ? withFence(fence, work) : work());
        if (passage?.kind === 'maintenance') held.replace(() => skip(response, 'maintenance'));
        else held.send();
      } catch (cause) {
        const error =
          cause instanceof FenceError
            ? cause
            : failure('CRON_HANDLER_FAILED', 'The cron handler failed', cause);
        held.replace(() => refuse(response, cause instanceof FenceError ? 503 : 500, error.code));
        report(options, request, error);
      } finally {
        running.delete(handler);
      }
    };
}

function skip(response: ServerResponse, result: 'maintenance' | 'already-running'): void {
  response.setHeader('x-dev-cron-result', result);
  sendJson(response, 200, { ok: true, result });
}

function refuse(response: ServerResponse, status: number, code: string): void {
  sendJson(response, status, { ok: false, error: { error_code: code } });
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json; charset=utf-8');
  response.end(JSON.stringify(body));
}

function failure(code: string, what: string, cause: unknown) {
  return Object.assign(new Error(`${what}: ${messageOf(cause)}`, { cause }), { code });
}

/** A hook that throws or rejects must not take the API down, nor hide the failure that it was told of. */
async function report(
  { onError }: CronGuardOptions,
  request: IncomingMessage,
  error: Error & { code: string },
) {
  // The stack, and not the error itself, whose properties may hold a request with its token.
  const stack = error.cause instanceof Error ? `\n${error.cause.stack}` : '';
  const print = () => console.error('cron-dispatch/guard: %s: %s%s', error.code, error.message, stack);
  try {
    await (onError ? onError(error, request) : print());
  } catch {
    print();
  }
}
