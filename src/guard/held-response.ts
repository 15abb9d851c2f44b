import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { HEADERS } from '../http/guard-wire.ts';

/** A response that keeps all that its handler writes in memory, until `send` or `replace` is called. */
export interface HeldResponse {
  /** Resolves when the handler ends the response. */
  ended: Promise<void>;
  /** Throws if what the handler wrote cannot be sent. */
  check(): void;
  body(): Buffer;
  send(): void;
  /** Sends another answer, and drops all that the handler has written or will write. */
  replace(answer: () => void): void;
}

type Listener = (...values: unknown[]) => void;

const END_EVENTS = ['finish', 'close'];
const HEADER_METHODS = ['writeHead', 'setHeader', 'setHeaders', 'appendHeader', 'removeHeader'] as const;

export function holdResponse(response: ServerResponse, maxBytes: number): HeldResponse {
  const before = {
    headers: structuredClone({ ...response.getHeaders() }),
    statusMessage: response.statusMessage,
  };
  const listenersBefore = new Set(END_EVENTS.flatMap((event) => response.rawListeners(event)));
  const chunks: Buffer[] = [];
  let size = 0;
  let stage: 'headers' | 'body' | 'ended' = 'headers';
  let fault: unknown;
  let markEnded = () => {};
  const ended = new Promise<void>((resolve) => {
    markEnded = resolve;
  });

  const write = (...values: unknown[]) => {
    const [chunk, encoding] = values;
    if (stage !== 'ended' && chunk != null && typeof chunk !== 'function') {
      const bytes =
        typeof chunk === 'string'
          ? Buffer.from(chunk, encodingOf(encoding))
          : Buffer.from(chunk as Uint8Array);
      size += bytes.length;
      if (size <= maxBytes) chunks.push(bytes);
      else fault ??= new Error(`it wrote more than maxResponseBytes (${maxBytes})`);
    }
    if (stage === 'headers') stage = 'body';
    return confirmWrite(values);
  };
  const end = (...values: unknown[]) => {
    write(...values);
    if (stage !== 'ended') process.nextTick(notifyEnd, response, listenersBefore);
    stage = 'ended';
    markEnded();
    return response;
  };
  const restore = override(response, {
    write: { value: write },
    end: { value: end },
    writeHead: {
      value(status: number, ...rest: unknown[]) {
        write();
        return setHead(response, status, rest);
      },
    },
    flushHeaders: { value: write },
    destroy: {
      value(cause: unknown) {
        fault ??= cause ?? new Error('it destroyed the response');
        return end();
      },
    },
    headersSent: { get: () => stage !== 'headers' },
    writableEnded: { get: () => stage === 'ended' },
  });

  return {
    ended,
    check() {
      if (fault) throw fault;
    },
    body: () => Buffer.concat(chunks),
    send() {
      restore();
      // The handler may have removed this header. Without it, a dispatcher assumes that no guard answered.
      const mark = before.headers[HEADERS.guard];
      if (mark && !response.headersSent) response.setHeader(HEADERS.guard, mark);
      response.end(Buffer.concat(chunks));
      silence(response);
    },
    replace(answer) {
      restore();
      for (const name of response.getHeaderNames()) response.removeHeader(name);
      setHead(response, 200, [before.headers]).statusMessage = before.statusMessage;
      answer();
      silence(response);
    },
  };
}

/**
 * Shadows properties of the response, some of which middleware may have wrapped, and gives a function that
 * undoes it.
 */
function override(response: ServerResponse, properties: PropertyDescriptorMap): () => void {
  const originals = Object.keys(properties).map(
    (key) => [key, Object.getOwnPropertyDescriptor(response, key)] as const,
  );
  for (const [key, property] of Object.entries(properties)) {
    Object.defineProperty(response, key, {
      configurable: true,
      ...(property.get ? {} : { writable: true }),
      ...property,
    });
  }
  return () => {
    for (const [key, original] of originals) {
      if (original) Object.defineProperty(response, key, original);
      else Reflect.deleteProperty(response, key);
    }
  };
}

/** A handler that failed may go on writing. Node would then throw inside a callback, which crashes the API. */
function silence(response: ServerResponse): void {
  const headerMethods = HEADER_METHODS.map((name) => {
    const original = response[name] as Listener;
    // Middleware that defers the end, as session stores do, has still to write the real headers.
    return [
      name,
      {
        value: (...values: unknown[]) => (response.headersSent ? response : original.apply(response, values)),
      },
    ];
  });
  override(response, {
    ...Object.fromEntries(headerMethods),
    write: { value: (...values: unknown[]) => confirmWrite(values) },
    end: { value: (...values: unknown[]) => confirmWrite(values) && response },
  });
}

function setHead(response: ServerResponse, status: number, rest: unknown[]): ServerResponse {
  response.statusCode = status;
  if (typeof rest[0] === 'string') response.statusMessage = rest[0];
  const headers = rest.find((value) => typeof value === 'object' && value !== null) ?? {};
  if (Array.isArray(headers)) {
    const flat = Array.isArray(headers[0]) ? headers.flat() : headers;
    for (let index = 0; index < flat.length; index += 2) response.removeHeader(flat[index]);
    for (let index = 0; index < flat.length; index += 2) response.appendHeader(flat[index], flat[index + 1]);
  } else {
    for (const [name, value] of Object.entries(headers as OutgoingHttpHeaders)) {
      if (value !== undefined) response.setHeader(name, value);
    }
  }
  return response;
}

/**
 * A handler that awaits `pipeline(source, response)` would wait for the real end, which waits for the handler.
 * So the handler's own listeners are called now. Those of Node and of middleware are called at the real end.
 */
function notifyEnd(response: ServerResponse, listenersBefore: Set<unknown>): void {
  for (const event of END_EVENTS) {
    for (const listener of response.rawListeners(event) as Listener[]) {
      if (listenersBefore.has(listener)) continue;
      listener.call(response);
      response.removeListener(event, listener);
    }
  }
}

function confirmWrite(values: unknown[]): true {
  const callback = values.find((value) => typeof value === 'function');
  if (callback) process.nextTick(callback);
  return true;
}

function encodingOf(value: unknown): BufferEncoding {
  return typeof value === 'string' ? (value as BufferEncoding) : 'utf8';
}
