/** All outgoing HTTP. It uses no proxy, follows no redirect and never sends a request twice. */

import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { Pool } from 'undici';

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
  const controller = new AbortController();
  const { signal } = controller;
  const timer = setTimeout(
    () => controller.abort(new DeadlineError(`no complete reply within ${timeout} ms`)),
    timeout,
  );
  const abort = () => controller.abort();
  for (const each of signals) each.addEventListener('abort', abort);

  const read = async (): Promise<HttpReply> => {
    const pool = pools.get(url.origin) ?? new Pool(url.origin, POOL_OPTIONS);
    pools.set(url.origin, pool);
    const reply = await pool.request({
      ...request,
      path: url.pathname + url.search,
      signal,
      idempotent: false,
    });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of reply.body) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= maxBytes) break;
    }
    const body = new TextDecoder().decode(Buffer.concat(chunks, Math.min(size, maxBytes)));
    return { status: reply.statusCode, headers: reply.headers, body };
  };
  // undici sees an abort only once it has connected, and the deadline covers connecting too.
  const aborted = new Promise<never>((_, reject) =>
    signal.addEventListener('abort', () => reject(signal.reason)),
  );
  return Promise.race([aborted, read()]).finally(() => {
    clearTimeout(timer);
    for (const each of signals) each.removeEventListener('abort', abort);
  });
}
