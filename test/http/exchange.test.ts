import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DeadlineError, exchange, exchangeOutside, NotSentError } from '../../src/http/exchange.ts';
import { useApi } from '../support/fixtures.ts';

const NOT_OK = '{"ok":false}';
const getter = (send) => (url, more) =>
  send({ url: new URL(url), method: 'GET', timeout: 10_000, maxBytes: 65_536, ...more });
const get = getter(exchange);
const getOutside = getter(exchangeOutside);
const BOTH = [
  ['the API', get],
  ['anyone else', getOutside],
];

/** A server that answers in bytes, as Node's own would refuse to. */
async function useRawServer(answer) {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => answer(socket)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('a reply that curl accepts is read', () => {
  const whole = `Content-Length: 12\r\n\r\n${NOT_OK}`;
  const chunked = `Transfer-Encoding: chunked\r\n\r\nc\r\n${NOT_OK}\r\n0\r\n`;
  test.each([
    ['after 100 Continue', `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n${whole}`],
    [
      'after 102 and 103',
      `HTTP/1.1 102 A\r\n\r\nHTTP/1.1 103 B\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n${whole}`,
    ],
    ['in HTTP/1.0, with no length', `HTTP/1.0 200 OK\r\n\r\n${NOT_OK}`],
    ['with no reason phrase', `HTTP/1.1 200\r\n${whole}`],
    ['with bare line feeds', `HTTP/1.1 200 OK\nContent-Length: 12\n\n${NOT_OK}`],
    ['with 90 kB of cookies', `HTTP/1.1 200 OK\r\nSet-Cookie: ${'x'.repeat(90_000)}\r\n${whole}`],
    ['with a folded header', `HTTP/1.1 200 OK\r\nX-A: b\r\n c\r\n${whole}`],
    ['with a control character in a header', `HTTP/1.1 200 OK\r\nX-A: 가\x01\r\n${whole}`],
    ['with a trailer', `HTTP/1.1 200 OK\r\n${chunked}X-A: b\r\n\r\n`],
    ['with both a length and chunks', `HTTP/1.1 200 OK\r\nContent-Length: 12\r\n${chunked}\r\n`],
    ['with stray bytes after it', `HTTP/1.1 200 OK\r\n${whole}\nstray`],
    ['with a charset for an encoding', `HTTP/1.1 200 OK\r\nContent-Encoding: UTF-8\r\n${whole}`],
  ])('%s', async (_, bytes) => {
    const url = await useRawServer((socket) => socket.end(bytes));
    expect(await get(url)).toMatchObject({ status: 200, body: NOT_OK });
  });

  const long = NOT_OK + randomBytes(1_200_000).toString('base64');
  test.each([
    ['gzip', gzipSync],
    ['X-Gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['br', (text) => brotliCompressSync(text, { params: { 1: 1 } })],
    ['deflate, gzip', (text) => gzipSync(deflateSync(text))],
  ])('in %s, short, long or empty', async (coding, compress) => {
    const bodies = [compress(NOT_OK), compress(long), ''];
    const api = await useApi((_, response) =>
      response.setHeader('content-encoding', coding).end(bodies.shift()),
    );
    for (const body of [NOT_OK, long.slice(0, 65_536), '']) {
      const reply = await get(api.url);
      expect([reply.unreadable, reply.body === body]).toEqual([undefined, true]);
    }
  });
});

describe.each(BOTH)('a reply from %s that is not whole is an error', (_, get) => {
  const start = 'x'.repeat(100_000);
  test.each(['Content-Length: 200000\r\n\r\n', 'Transfer-Encoding: chunked\r\n\r\nfffff\r\n'])(
    'when it ends early: %j',
    async (framing) => {
      const url = await useRawServer((socket) => socket.end(`HTTP/1.1 200 OK\r\n${framing}${start}`));
      await expect(get(url)).rejects.toThrow('closed before the reply ended');
    },
  );

  test('when it has not begun at the deadline', async () => {
    await expect(get(await useRawServer(() => {}), { timeout: 200 })).rejects.toThrow(DeadlineError);
  });

  test('when the connection closes first, and the request is not sent again', async () => {
    const api = await useApi((_, response) => response.destroy());
    await expect(get(api.url)).rejects.not.toBeInstanceOf(NotSentError);
    await sleep(100);
    expect(api.requests).toHaveLength(1);
  });

  test('when it has no length and is still open at the deadline', async () => {
    const url = await useRawServer((socket) => socket.write(`HTTP/1.0 200 OK\r\n\r\n${start}`));
    await expect(get(url, { timeout: 500 })).rejects.toThrow(DeadlineError);
  });
});

test('a reply from the API that has no length and is reset is an error', async () => {
  const url = await useRawServer((socket) =>
    socket.write('HTTP/1.0 200 OK\r\n\r\nrow 1', () => setTimeout(() => socket.resetAndDestroy(), 50)),
  );
  await expect(get(url)).rejects.toThrow('ECONNRESET');
});

describe('a request is known not to have left', () => {
  test.each([
    ['its signal was aborted beforehand', (url) => get(url, { signals: [AbortSignal.abort()] })],
    ['a header cannot be sent', (url) => get(url, { headers: { a: '가' } })],
    ['the TLS handshake fails', (url) => get(url.replace('http', 'https'))],
  ])('when %s', async (_, send) => {
    const api = await useApi();
    await expect(send(api.url)).rejects.toThrow(NotSentError);
    await get(`${api.url}/later`);
    expect(api.jobs()).toEqual(['later']);
  });

  test('when time runs out during the handshake', async () => {
    const url = (await useRawServer(() => {})).replace('http', 'https');
    await expect(get(url, { timeout: 100 })).rejects.toThrow(NotSentError);
  });

  test('but not when it is stopped after connecting', async () => {
    const stop = new AbortController();
    const api = await useApi(() => stop.abort());
    await expect(get(api.url, { signals: [stop.signal] })).rejects.not.toBeInstanceOf(NotSentError);
  });
});

describe('a reply from outside', () => {
  test.each([
    ['both a length and chunks', 'Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n'],
    ['a control character in a header', 'X-A: \x01\r\nContent-Length: 0\r\n\r\n'],
  ])('is refused if it has %s', async (_, rest) => {
    const url = await useRawServer((socket) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`));
    await expect(getOutside(url)).rejects.toThrow(/^Response .*does not match/);
  });

  test('is not followed if it redirects', async () => {
    const api = await useApi((_, response) => response.writeHead(302, { location: '/moved' }).end('moved'));
    expect(await getOutside(`${api.url}/hook`)).toMatchObject({ status: 302, body: 'moved' });
    expect(api.jobs()).toEqual(['hook']);
  });

  test('is decompressed, and cut at the limit', async () => {
    const api = await useApi((_, response) =>
      response.setHeader('content-encoding', 'gzip').end(gzipSync('x'.repeat(100_000))),
    );
    expect((await getOutside(api.url, { maxBytes: 1024 })).body).toBe('x'.repeat(1024));
  });
});

test.each(BOTH)(
  'a request to %s has a User-Agent, the credentials of its URL and the length of its body',
  async (_, get) => {
    const api = await useApi();
    await get(api.url.replace('//', '//me:p%40ss%zz@'), { method: 'DELETE', body: '가' });
    expect(api.requests[0].headers).toMatchObject({
      host: new URL(api.url).host,
      connection: 'close',
      'user-agent': 'cron-dispatch',
      authorization: `Basic ${btoa('me:p@ss%zz')}`,
      'content-length': '3',
    });
  },
);

test('the first of two addresses is not given up while its handshake takes a second', async () => {
  const listen = `http.createServer((_, response) => response.end('late'))
    .listen({ host: '127.0.0.1', port: 0, backlog: 1 }, function () { console.log(String(this.address().port)); })`;
  const server = spawn(process.execPath, ['-e', listen]);
  onTestFinished(() => void server.kill('SIGKILL'));
  const port = Number(await once(server.stdout, 'data'));
  // With its queue full, the kernel drops a new connection's first packet, which is sent again after a second.
  server.kill('SIGSTOP');
  for (let count = 0; count < 4; count++)
    connect(port, '127.0.0.1')
      .on('error', () => {})
      .end();
  await sleep(50);
  setTimeout(() => server.kill('SIGCONT'), 400);
  expect(await get(`http://localhost:${port}`)).toMatchObject({ body: 'late' });
});
