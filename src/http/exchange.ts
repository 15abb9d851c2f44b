/** All outgoing HTTP. It uses no proxy, follows no redirect and never sends a request twice. */
import {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as send,
} from 'node:http';
import type { Socket } from 'node:net';
import { unescape as decodeLeniently } from 'node:querystring';
import { messageOf } from '../errors/cause.ts';
import { SECOND } from '../time/duration.ts';
import { type Body, type BodyLimit, readBody } from './body.ts';
import { connectTo, onAbort, refuseIfStopped } from './connect.ts';

export interface Outgoing {
  url: URL;
  method: string;
  headers?: Record<string, string>;
  body?: string | undefined;
}

export interface HttpRequest extends Outgoing, BodyLimit {
  /** One deadline for connecting, sending and reading. */
  timeout: number;
  /** Any of them ends the request. */
  signals?: AbortSignal[];
  /** The connection is made at once, and nothing is written to it before this. The wait has no deadline. */
  heldUntil?: Promise<void> | undefined;
}

export interface HttpReply extends Body {
  status: number;
  headers: IncomingHttpHeaders;
}

/** Nothing was written. After any other error, the server may have had the request. */
export class NotSentError extends Error {}

export class DeadlineError extends Error {}

const LONGEST_CONNECT = 10 * SECOND;

export async function exchange(request: HttpRequest): Promise<HttpReply> {
  const { url, timeout, signals = [], heldUntil } = request;
  const started = performance.now();
  let socket: Socket | undefined;
  let outgoing: ClientRequest;
  let timeLeft: number;
  try {
    socket = await connectTo(url, Math.min(timeout, LONGEST_CONNECT), signals);
    timeLeft = timeout - (performance.now() - started);
    await heldUntil;
    refuseIfStopped(signals);
    if (!socket.writable || socket.readableEnded)
      throw new Error('the connection closed before the request was sent');
    outgoing = requestOn(socket, request);
  } catch (error) {
    socket?.destroy();
    throw new NotSentError(messageOf(error));
  }
  return replyTo(outgoing, request, timeLeft);
}

function requestOn(socket: Socket, { url, method, headers, body }: Outgoing): ClientRequest {
  return send({
    createConnection: () => socket,
    method,
    path: url.pathname + url.search,
    auth: url.username || url.password ? decodeLeniently(`${url.username}:${url.password}`) : undefined,
    headers: {
      Host: url.host,
      'user-agent': 'cron-dispatch',
      ...headers,
      // Node states no length for the body of a DELETE.
      ...(body === undefined ? {} : { 'content-length': Buffer.byteLength(body) }),
    },
    // As tolerant as curl. Strictness guards a connection that carries a second request, and ours never does.
    insecureHTTPParser: true,
    maxHeaderSize: 300 * 1024,
  });
}

async function replyTo(outgoing: ClientRequest, request: HttpRequest, timeLeft: number): Promise<HttpReply> {
  let cutShort: Error | undefined;
  const cut = (reason: Error) => {
    cutShort ??= reason;
    outgoing.destroy(reason);
  };
  const unlisten = onAbort(request.signals ?? [], () => cut(new Error('stopped before the reply had come')));
  const deadline = setTimeout(
    () => cut(new DeadlineError(`no complete reply within ${request.timeout} ms`)),
    Math.ceil(Math.max(1, timeLeft)),
  );
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const closed = () => reject(new Error('the connection closed with no reply'));
      outgoing.on('error', reject).on('close', closed);
      outgoing.on('response', (response) => {
        outgoing.off('close', closed);
        resolve(response);
      });
      outgoing.end(request.body);
    });
    // Stray bytes after a whole reply are an error to the parser, and none of the handler's.
    outgoing.on('error', (error) => response.complete || cut(error));
    const body = await readBody(response, request);
    // A reply of no stated length ends with its connection, and looks whole even if that was cut.
    if (cutShort) throw cutShort;
    return { status: response.statusCode ?? 0, headers: response.headers, ...body };
  } catch (error) {
    throw cutShort ?? error;
  } finally {
    clearTimeout(deadline);
    unlisten();
    outgoing.destroy();
  }
}
