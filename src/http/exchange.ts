/** All outgoing HTTP. It uses no proxy, follows no redirect and never sends a request twice. */

import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { type Dispatcher, Pool } from 'undici';

export interface HttpRequest {
  url: URL;
  method: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string | undefined;
  /** One deadline for connecting, sending and reading. */
  timeout: number;
  /** The reply is cut off here. */
  maxBytes: number;
  /** Any of them ends the request. */
  signals?: AbortSignal[];
}

export interface HttpReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

export class DeadlineError extends Error {}

const LOOPBACK = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

/** `localhost` is never looked up, so no hosts file or resolver can send the token elsewhere. */
const resolveHost: LookupFunction = (hostname, options, callback) =>
  hostname === 'localhost' ? process.nextTick(callback, null, LOOPBACK) : lookup(hostname, options, callback);

// undici's parser is WebAssembly, compiled on the first connection. Optimising it costs more than a whole tick.
// The flag is set this late because V8 rejects all cached bytecode, Node's own too, once a flag has changed.
setFlagsFromString('--liftoff-only');

const POOL_OPTIONS: Pool.Options = {
  // A new connection each time: on a reused one, an API that has restarted looks like one that may have run.
  pipelining: 0,
  // These would fire at 300 s whatever the job's own time-out.
  headersTimeout: 0,
  bodyTimeout: 0,
  connect: { lookup: resolveHost, autoSelectFamily: true },
};

/** By origin. An Agent would build a new pool for each call, since it drops one whose last connection closes. */
const pools = new Map<string, Pool>();

export function exchange({
  url,
  timeout,
  maxBytes,
  signals = [],
  ...request
}: HttpRequest): Promise<HttpReply> {
  const pool = pools.get(url.origin) ?? new Pool(url.origin, POOL_OPTIONS);
  pools.set(url.origin, pool);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let head = { status: 0, headers: {} };
    let connected: Dispatcher.DispatchController | undefined;
    let failure: Error | undefined;

    const settle = () => {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener('abort', stop);
      if (failure) reject(failure);
      else
        resolve({ ...head, body: new TextDecoder().decode(Buffer.concat(chunks, Math.min(size, maxBytes))) });
    };
    const fail = (error: Error) => {
      failure ??= error;
      settle();
      connected?.abort(error);
    };
    const stop = () => fail(new Error('stopped'));
    const timer = setTimeout(
      () => fail(new DeadlineError(`no complete reply within ${timeout} ms`)),
      timeout,
    );
    for (const signal of signals) signal.addEventListener('abort', stop);

    pool.dispatch(
      { ...request, path: url.pathname + url.search, idempotent: false },
      {
        onRequestStart(controller) {
          connected = controller;
          // It ran out of time while connecting, and must not be sent now.
          if (failure) controller.abort(failure);
        },
        onResponseStart(_, status, headers) {
          head = { status, headers };
        },
        onResponseData(controller, chunk) {
          chunks.push(chunk);
          size += chunk.length;
          if (size < maxBytes) return;
          settle();
          controller.abort(new Error('cut off'));
        },
        onResponseEnd: settle,
        onResponseError: (_, error) => fail(error),
      },
    );
  });
}
