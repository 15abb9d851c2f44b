/** undici, whose parser is strict, for servers that are not the user's own. */
import { setFlagsFromString } from 'node:v8';
import { Client } from 'undici';
import type { HttpClient } from './client.ts';

// The parser is WebAssembly. V8 would optimize it, which takes longer than the rest of a request.
setFlagsFromString('--liftoff-only');

export const sendWithUndici: HttpClient = async (socket, { url, method, headers, body }) => {
  const client = new Client(url.origin, {
    // undici asks again if the socket closes. It gets no other, so it cannot send the request again.
    connect: (_, give) =>
      queueMicrotask(() =>
        socket.destroyed ? give(new Error('the connection closed with no reply'), null) : give(null, socket),
      ),
    // The exchange has one deadline of its own.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  const reply = await client.request({ method, path: url.pathname + url.search, headers, body, reset: true });
  return { status: reply.statusCode, headers: reply.headers, stream: reply.body };
};
