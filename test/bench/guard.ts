import { once } from 'node:events';
import { createServer } from 'node:http';
import { createPool } from 'mysql2/promise';
import { Client } from 'undici';
import { createCronGuard } from '../../dist/guard.mjs';
import { startDatabase } from '../../ops/demo/database.ts';
import { createProject, TOKEN } from '../support/project.ts';
import { interleaved, must, report } from './measure.ts';

export async function guard() {
  const database = await startDatabase();
  const project = createProject([], { DEV_CRON_TOKEN: TOKEN });
  const pool = createPool(await database.create());
  await pool.query('CREATE TABLE t_member (email VARCHAR(255))');
  const fence = {
    pool,
    lockName: 'dev-data',
    syntheticRootsSql: "SELECT COUNT(*) FROM t_member WHERE email LIKE 'devdata+%'",
  };
  const handler = (_, response) => response.end('done');
  const routes = {
    '/bare': handler,
    '/guarded': createCronGuard({ envFile: project.path('dispatch.env'), fence })(handler),
  };
  const server = createServer((request, response) => routes[request.url](request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const client = new Client(`http://127.0.0.1:${server.address().port}`);
  const caseOf = (path) => ({
    run: async () =>
      (await client.request({ method: 'GET', path, headers: { 'x-dev-cron-token': TOKEN } })).body.text(),
    after: (body) => must(body === 'done', body),
  });
  const { bare, guarded } = await interleaved(2000, { bare: caseOf('/bare'), guarded: caseOf('/guarded') });
  report(
    'guard with its fence: ms added to the median request',
    guarded - bare,
    3,
    `${guarded.toFixed(2)} ms - ${bare.toFixed(2)} ms`,
  );
  await Promise.all([pool.end(), project.remove()]);
  await database.remove();
}
