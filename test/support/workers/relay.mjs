/** An API behind the built guard. Its handlers leave their work to the test's own server. */
import { createServer } from 'node:http';
import { createPool } from 'mysql2';
import { createCronGuard } from '../../../dist/guard.mjs';

const { token, routes, destructive, receipts, work } = JSON.parse(process.argv[2]);
const guard = createCronGuard({
  env: { DEV_CRON_TOKEN: token },
  receipts: { pool: createPool({ uri: receipts, allowPublicKeyRetrieval: true }) },
});

const relay = () => async (request, response) => {
  const answer = await fetch(work + request.url);
  response.writeHead(answer.status).end(await answer.text());
};
const table = routes.map((route) => [route, { handler: relay(), destructive: destructive.includes(route) }]);
const server = createServer(guard.router(Object.fromEntries(table)));
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
