/** One process of an API whose handlers write down when they start and how they end. */
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createPool } from 'mysql2/promise';
import { createCronGuard } from '../../dist/guard.mjs';

const { token, url, jobs } = JSON.parse(process.argv[2]);
const pool = createPool({ uri: url, connectionLimit: 30, allowPublicKeyRetrieval: true });
const guard = createCronGuard({ env: { DEV_CRON_TOKEN: token }, receipts: { pool } });

const handlerOf = (job) => async (request, response) => {
  const slot = Date.parse(request.headers['x-dispatch-scheduled-at']);
  const start = { job, slot, pid: process.pid, started_at: Date.now() };
  const [{ insertId }] = await pool.query('INSERT INTO starts SET ?', start);
  // One in 25 outlasts its caller's time-out, and one in 10 fails.
  await sleep(insertId % 25 === 0 ? 700 : insertId % 20);
  const outcome = insertId % 10 === 3 ? 'api-error' : 'ok';
  await pool.query('UPDATE starts SET ? WHERE id = ?', [{ outcome, ended_at: Date.now() }, insertId]);
  response.end(JSON.stringify({ ok: outcome === 'ok' }));
};
const server = createServer(
  guard.router(Object.fromEntries(jobs.map((job) => [`GET /${job}`, handlerOf(job)]))),
);
server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
