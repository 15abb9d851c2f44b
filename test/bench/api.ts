import { once } from 'node:events';
import { connect } from 'node:net';
import { execa } from 'execa';
import { startApi } from '../support/api.ts';
import { API_TOKEN, serve } from '../support/project.ts';
import { BARE_ENV, must, percentile, report } from './measure.ts';
import { fourteen, tickedProject } from './ticks.ts';

const PATH = '/api/workday/check?date=2026-02-16&timezone=Asia/Seoul&country=KR';
const CONNECTIONS = 32;
const BARE = `http.createServer((_, response) => {
  response.setHeader('content-type', 'application/json');
  response.end(process.argv[1]);
}).listen(0, '127.0.0.1', function () { console.log(this.address().port); })`;

/** Requests a second until `done` settles. Raw sockets, so that the client is not what is measured. */
async function rateOf(port, done) {
  const request = Buffer.from(
    `GET ${PATH} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${API_TOKEN}\r\n\r\n`,
  );
  const start = performance.now();
  let count = 0;
  const sockets = Array.from({ length: CONNECTIONS }, () => {
    const socket = connect(port, '127.0.0.1').on('data', (reply) => {
      must(reply.includes('"reason":"holiday"}'), reply);
      count++;
      socket.write(request);
    });
    socket.write(request);
    return socket;
  });
  await done;
  for (const socket of sockets) socket.destroy();
  return (count * 1000) / (performance.now() - start);
}

export async function api() {
  const target = await startApi();
  const project = await tickedProject(target, fourteen('* * * * *'), { DISPATCH_API_TOKEN: API_TOKEN });
  const server = await serve(project);
  const bare = execa(process.execPath, ['-e', BARE, JSON.stringify(await server.get(PATH))], {
    ...BARE_ENV,
    reject: false,
  });
  const ports = { ours: new URL(server.url).port, bare: Number(await once(bare.stdout, 'data')) };

  const rates = { ours: [], bare: [] };
  for (let round = 0; round < 7; round++) {
    for (const name of ['ours', 'bare'])
      rates[name].push(await rateOf(ports[name], new Promise((resolve) => setTimeout(resolve, 2000))));
  }
  bare.kill();
  const [ours, baseline] = [percentile(rates.ours, 0.5), percentile(rates.bare, 0.5)];
  report(
    'workday check / bare node:http, requests a second',
    ours / baseline,
    0.5,
    `${ours.toFixed(0)} / ${baseline.toFixed(0)}`,
    'at least',
  );

  target.requests.length = 0;
  const first = Date.parse(project.log().at(-1).scheduled_at);
  const ticks = async () => {
    for (let minute = 1; minute <= 20; minute++)
      await project.run('--quiet', { skew: first + minute * 60_000 + 1000 - Date.now() });
  };
  await rateOf(ports.ours, ticks());
  const keys = new Set(target.requests.map(({ headers }) => headers['idempotency-key']));
  report(
    'slots lost or repeated by 20 ticks under that load',
    Math.abs(280 - keys.size) + target.requests.length - keys.size,
    0,
  );
}
