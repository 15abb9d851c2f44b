/** The calling code. It is loaded only when a job is due, as it costs more than the rest of an idle tick. */

import { createHash } from 'node:crypto';
import { ENVIRONMENTS } from '../config/env.ts';
import type { Job } from '../config/manifest.ts';
import type { Settings } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import { DeadlineError, exchange, NotSentError } from '../http/exchange.ts';
import type { StoredRecord } from '../record/record.ts';
import { formatInstant } from '../time/zone.ts';
import type { Fenced } from './fenced.ts';
import { judgeReply } from './judge.ts';
import { failure, type Result } from './result.ts';

interface Call {
  job: Job;
  url: URL;
  record: StoredRecord;
}

export interface Caller {
  /** One attempt, which any of the signals interrupts. It never rejects. */
  send(call: Call, signals: AbortSignal[]): Promise<Result>;
  /** Makes the attempts of a call inside the fence, if the dispatcher is the one to hold it. */
  fenced: Fenced;
}

const MAX_REPLY = 64 * 1024;

export async function loadCaller(settings: Settings): Promise<Caller> {
  const holdsFence = settings.fence?.heldBy === 'dispatcher';
  return {
    send: (call, signals) => send(settings, call, signals),
    fenced: holdsFence ? (await import('./fenced.ts')).fencedBy(settings) : (attempts) => attempts(),
  };
}

async function send(settings: Settings, call: Call, signals: AbortSignal[]): Promise<Result> {
  const { method, body, timeout } = call.job;
  try {
    const headers = headersOf(settings, call);
    const reply = await exchange({
      url: call.url,
      method,
      headers,
      body,
      timeout,
      maxBytes: MAX_REPLY,
      signals,
    });
    return judgeReply(call.job, reply, Date.now());
  } catch (error) {
    if (error instanceof DeadlineError) return failure('timeout', error.message);
    if (error instanceof NotSentError) return failure('unreachable', messageOf(error));
    if (signals.some(({ aborted }) => aborted))
      return failure('interrupted', 'stopped during the call, which may have run');
    return failure('connection-lost', messageOf(error));
  }
}

function headersOf({ site, env }: Settings, { job, record }: Call): Record<string, string> {
  const { runId, slot } = record;
  const key = slot ? [site.name, job.id, slot.at] : [runId];
  return {
    [ENVIRONMENTS[site.environment].tokenHeader]: env.token ?? '',
    'x-dispatch-run-id': runId,
    'x-dispatch-trigger': record.trigger,
    ...(slot ? { 'x-dispatch-scheduled-at': formatInstant(slot.at, job.timezone) } : {}),
    'idempotency-key': createHash('sha256').update(key.join('\n')).digest('hex'),
    ...(job.body === undefined ? {} : { 'content-type': 'application/json' }),
  };
}
