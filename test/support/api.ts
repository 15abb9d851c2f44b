import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** A loopback server that keeps every request. `api.handle` may be replaced at any time. */
export async function startApi(handle = (_request, response) => response.end('{"ok":true}')) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, at: Date.now(), job: url.split(/[/?]/).findLast(Boolean), body: '' };
    api.requests.push(seen);
    if (method !== 'GET') seen.body = await text(request).catch(() => '');
    api.handle(seen, response);
  });
  const listen = (port) => once(server.listen({ port, host: '127.0.0.1', backlog: 2048 }), 'listening');
  await listen(0);
  const { port } = server.address();
  const api = {
    port,
    url: `http://127.0.0.1:${port}`,
    handle,
    requests: [],
    jobs: () => api.requests.map(({ job }) => job),
    stop() {
      server.close().closeAllConnections();
    },
    restart: () => listen(port),
  };
  return api;
}
