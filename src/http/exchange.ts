/** All outgoing HTTP. It uses no proxy, follows no redirect and never sends a request twice. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { unescape as decodeLeniently } from 'node:querystring';
import { messageOf } from '../errors/cause.ts';
import { SECOND } from '../time/duration.ts';
import { type Body, type BodyLimit, readBody } from './body.ts';
import type { HttpClient, Incoming, Outgoing } from './client.ts';
import { connectTo, onAbort, refuseIfStopped } from './connect.ts';
import { sendWithNode } from './node-client.ts';

export type { Outgoing };

export interface HttpRequest extends Outgoing, BodyLimit {
  /** One deadline for connecting, sending and reading. */
  timeout: number;
  /** Any of them ends the request. */
  signals?: AbortSignal[];
}

export interface HttpReply extends Body {
  status: number;
  headers: IncomingHttpHeaders;
}

/** How requests to the API travel, and what ends them. */
export interface Transport {
  exchange: typeof exchange;
  signals: AbortSignal[];
}

/** Nothing was written. After any other error, the server may have had the request. */
export class NotSentError extends Error {}

export class DeadlineError extends Error {}

const LONGEST_CONNECT = 10 * SECOND;

/** A request to the API: a job's call, or a question to its guard. */
export function exchange(request: HttpRequest): Promise<HttpReply> {
  return exchangeWith(sendWithNode, request);
}

/** A request to anyone else: an alert, a heartbeat or a question to KASI. */
export async function exchangeOutside(request: HttpRequest): Promise<HttpReply> {
  const { sendWithUndici } = await import('./undici-client.ts');
  return exchangeWith(sendWithUndici, request);
}

async function exchangeWith(send: HttpClient, request: HttpRequest): Promise<HttpReply> {
  const { url, timeout, signals = [] } = request;
  const started = performance.now();
  let socket: Socket | undefined;
  let cutShort: Error | undefined;
  const cut = (reason: Error) => {
    cutShort ??= reason;
    socket?.destroy(reason);
  };

  let reply: Promise<Incoming>;
  try {
    socket = await connectTo(url, Math.min(timeout, LONGEST_CONNECT), signals);
    refuseIfStopped(signals);
    reply = send(socket, { ...request, headers: headersOf(request) }, cut);
  } catch (error) {
    socket?.destroy();
    throw new NotSentError(messageOf(error));
  }

  const unlisten = onAbort(signals, () => cut(new Error('stopped before the reply had come')));
  const deadline = setTimeout(
    () => cut(new DeadlineError(`no complete reply within ${timeout} ms`)),
    Math.ceil(Math.max(1, started + timeout - performance.now())),
  );
  try {
    const incoming = await reply;
    const body = await readBody(incoming, request);
    // A reply of no stated length ends with its connection, and looks whole even if that was cut.
    if (cutShort) throw cutShort;
    return { status: incoming.status, headers: incoming.headers, ...body };
  } catch (error) {
    throw cutShort ?? error;
  } finally {
    clearTimeout(deadline);
    unlisten();
    socket.destroy();
  }
}

function headersOf({ url, headers }: Outgoing): Record<string, string> {
  const own: Record<string, string> = { Host: url.host, 'user-agent': 'cron-dispatch' };
  if (url.username || url.password) {
    const credentials = decodeLeniently(`${url.username}:${url.password}`);
    own.Authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
  }
  return { ...own, ...headers };
}
