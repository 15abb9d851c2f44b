/** The calling code. It is loaded only when a job is due, as it costs more than the rest of an idle tick. */

import { messageOf } from '../errors/cause.ts';
import { DeadlineError, NotSentError, exchange as overHttp } from '../http/exchange.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Fenced } from './fenced.ts';
import { evaluateGuardedReply } from './guard-reply.ts';
import { withLocation } from './location.ts';
import { watchForProxies } from './proxies.ts';
import { evaluateReply } from './reply.ts';
import { addressOf, type Call, MAX_REPLY, requestOf } from './request.ts';
import { failure, type Result } from './result.ts';

export interface Caller {
  /** One attempt, which any of the signals interrupts. It never rejects. */
  send(call: Call, signals: AbortSignal[]): Promise<Result>;
  /** Makes the attempts of a call inside the fence, if the dispatcher is the one to hold it. */
  fenced: Fenced;
  /** How it reaches the API. A guard's questions go the same way. */
  exchange: typeof overHttp;
}

export async function loadCaller(settings: Settings, exchange = overHttp): Promise<Caller> {
  const holdsFence = settings.fence?.heldBy === 'dispatcher';
  const noteReply = watchForProxies(settings.site);
  const watched: typeof overHttp = async (request) => {
    const reply = await exchange(request);
    noteReply(request.url, reply.headers);
    return reply;
  };
  return {
    exchange,
    send: (call, signals) => send(watched, settings, call, signals),
    fenced: holdsFence ? (await import('./fenced.ts')).fencedBy(settings) : (attempts) => attempts(),
  };
}

async function send(
  exchange: typeof overHttp,
  settings: Settings,
  call: Call,
  signals: AbortSignal[],
): Promise<Result> {
  const { job } = call;
  try {
    const request = requestOf(settings, call);
    const reply = await exchange({ ...request, timeout: job.timeout, maxBytes: MAX_REPLY, signals });
    const result = job.guardPath
      ? evaluateGuardedReply(call, reply, Date.now())
      : evaluateReply(job, reply, Date.now());
    // A guard that ignored `Prefer` would have a receipt of the 202 alone.
    const isKeptByGuard = call.receipts && reply.headers['preference-applied'] === 'respond-async';
    if (result.outcome !== 'RUN' || isKeptByGuard) return result;
    return withLocation(result, reply.headers.location, addressOf(settings, job, call.params));
  } catch (error) {
    if (error instanceof DeadlineError) return failure('timeout', error.message);
    if (error instanceof NotSentError) return failure('unreachable', messageOf(error));
    if (signals.some(({ aborted }) => aborted))
      return failure('interrupted', 'stopped during the call, which may have run');
    return failure('connection-lost', messageOf(error));
  }
}
