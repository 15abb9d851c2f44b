/** Node's own client, for the API alone. Loading undici would make each tick that calls a job much slower. */
import { request } from 'node:http';
import type { HttpClient } from './client.ts';

export const sendWithNode: HttpClient = (socket, { url, method, headers, body }, cut) => {
  const outgoing = request({
    createConnection: () => socket,
    method,
    path: url.pathname + url.search,
    // Node states no length for the body of a DELETE.
    headers: body === undefined ? headers : { ...headers, 'content-length': Buffer.byteLength(body) },
    // As tolerant as curl. Strictness guards a connection that carries a second request, and ours never does.
    insecureHTTPParser: true,
    maxHeaderSize: 300 * 1024,
  });
  return new Promise((resolve, reject) => {
    const closed = () => reject(new Error('the connection closed with no reply'));
    outgoing.on('error', reject).on('close', closed);
    outgoing.on('response', (response) => {
      outgoing.off('close', closed);
      // Stray bytes after a whole reply are an error to the parser, and none of the handler's.
      outgoing.on('error', (error) => response.complete || cut(error));
      resolve({ status: response.statusCode ?? 0, headers: response.headers, stream: response });
    });
    outgoing.end(body);
  });
};
