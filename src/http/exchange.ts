/** All outgoing HTTP. It uses no proxy, follows no redirect and never sends a request twice. */
import {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as requestInClear,
} from 'node:http';
import { messageOf } from '../errors/cause.ts';
import { SECOND } from '../time/duration.ts';
import { type Body, type BodyLimit, readBody } from './body.ts';
import { type Outgoing, requestOptions } from './options.ts';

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

/** No connection was ever made. After any other error, the server may have had the request. */
export class NotSentError extends Error {}

export class DeadlineError extends Error {}

const LONGEST_CONNECT = 10 * SECOND;

export async function exchange(request: HttpRequest): Promise<HttpReply> {
  const { url, timeout, signals = [] } = request;
  const isSecure = url.protocol === 'https:';
  const connectTimeout = Math.min(timeout, LONGEST_CONNECT);
  let outgoing: ClientRequest | undefined;
  let hasConnected = false;
  let cutShort: Error | undefined;

  const cut = (reason: Error) => {
    cutShort ??= reason;
    outgoing?.destroy(reason);
  };
  const stop = () => cut(new Error('stopped before the request was sent'));
  for (const signal of signals) signal.addEventListener('abort', stop);
  const connecting = setTimeout(cut, connectTimeout, new Error(`no connection within ${connectTimeout} ms`));
  const deadline = setTimeout(
    () => cut(new DeadlineError(`no complete reply within ${timeout} ms`)),
    timeout,
  );

  try {
    const send = isSecure ? (await import('node:https')).request : requestInClear;
    if (signals.some(({ aborted }) => aborted)) stop();
    if (cutShort) throw cutShort;
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing = send(requestOptions(request, connectTimeout), resolve);
      outgoing
        .on('error', reject)
        .on('close', () => reject(new Error('the connection closed with no reply')));
      outgoing.on('socket', (socket) =>
        // Node holds back all that is written until this event, so it divides "never left" from "may have run".
        socket.prependOnceListener(isSecure ? 'secureConnect' : 'connect', () => {
          hasConnected = true;
          clearTimeout(connecting);
        }),
      );
      outgoing.end(request.body);
    });
    // Stray bytes after a whole reply are an error to the parser, and none of the handler's.
    outgoing?.on('error', (error) => response.complete || cut(error));
    const body = await readBody(response, request);
    // A reply of no stated length ends with its connection, and looks whole even if that was cut.
    if (cutShort) throw cutShort;
    return { status: response.statusCode ?? 0, headers: response.headers, ...body };
  } catch (error) {
    throw hasConnected ? (cutShort ?? error) : new NotSentError(messageOf(cutShort ?? error));
  } finally {
    clearTimeout(connecting);
    clearTimeout(deadline);
    for (const signal of signals) signal.removeEventListener('abort', stop);
    outgoing?.destroy();
  }
}
