import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { buffer } from 'node:stream/consumers';

/**
 * A loopback proxy that does with each request what `proxy.handle` says. That gets the request's `url` and `headers`,
 * `forward()`, which may be called late, twice or never, and `reply(answer)`, which hangs up if there is no answer.
 * `repeat(answer)` writes it to the connection twice.
 */
export async function startProxy(portOf) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request).catch(() => undefined);
    const forward = async () => {
      const outgoing = send({ host: '127.0.0.1', port: portOf(), method, path: url, headers, agent: false });
      try {
        const [answer] = await once(outgoing.on('error', () => {}).end(body), 'response');
        return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
      } catch {
        return undefined;
      }
    };
    const reply = (answer) =>
      answer ? response.writeHead(answer.status, answer.headers).end(answer.body) : response.destroy();
    const repeat = ({ status, headers, body }) => {
      const lines = Object.entries({ ...headers, 'content-length': body.length })
        .filter(([name]) => name !== 'transfer-encoding')
        .map(([name, value]) => `${name}: ${value}\r\n`);
      request.socket.end(`HTTP/1.1 ${status} \r\n${lines.join('')}\r\n${body}`.repeat(2));
    };
    proxy.handle({ url, headers, isCall: url.includes('/call/'), forward, reply, repeat });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    handle: passOn,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}

export async function passOn({ forward, reply }) {
  reply(await forward());
}
