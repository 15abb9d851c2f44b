import { lookup } from 'node:dns';
import type { RequestOptions } from 'node:http';
import type { LookupFunction, TcpNetConnectOpts } from 'node:net';
import { unescape as decodeLeniently } from 'node:querystring';

export interface Outgoing {
  url: URL;
  method: string;
  headers?: Record<string, string>;
  body?: string | undefined;
}

const LOOPBACK = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

/** `localhost` is never looked up, so no hosts file or resolver can send the token elsewhere. */
const resolveHost: LookupFunction = (hostname, options, callback) =>
  hostname === 'localhost' ? process.nextTick(callback, null, LOOPBACK) : lookup(hostname, options, callback);

/** A request as `node:http` and `node:https` take it. */
export function requestOptions(
  { url, method, headers, body }: Outgoing,
  connectTimeout: number,
): RequestOptions & Partial<Pick<TcpNetConnectOpts, 'autoSelectFamily' | 'autoSelectFamilyAttemptTimeout'>> {
  return {
    method,
    hostname: url.hostname.replace(/^\[|\]$/g, ''),
    port: url.port,
    path: url.pathname + url.search,
    auth: url.username || url.password ? decodeLeniently(`${url.username}:${url.password}`) : undefined,
    headers: {
      'user-agent': 'cron-dispatch',
      ...headers,
      // Node states no length for the body of a DELETE.
      ...(body === undefined ? {} : { 'content-length': Buffer.byteLength(body) }),
    },
    // A new connection each time: on a reused one, an API that has restarted looks like one that may have run.
    agent: false,
    lookup: resolveHost,
    autoSelectFamily: true,
    // Node would give up on an address after 250 ms. A handshake slower than this leaves no time for the reply.
    autoSelectFamilyAttemptTimeout: Math.ceil(connectTimeout / 2),
    // As tolerant as curl. Strictness guards a connection that carries a second request, and ours never does.
    insecureHTTPParser: true,
    maxHeaderSize: 300 * 1024,
  };
}
