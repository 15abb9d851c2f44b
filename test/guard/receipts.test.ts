import callbacks from 'mysql2';
import { createConnection, createPool } from 'mysql2/promise';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { DAY } from '../../src/time/duration.ts';
import { useDatabase } from '../support/fixtures.ts';
import { gated } from '../support/guarded.ts';
import { useRouter } from '../support/routed.ts';

const database = useDatabase();
const done = (_, response) => response.end('done');
const REPLAY = '200 {"ok":true} replay';
const UNAVAILABLE = '503 CRON_RECEIPTS_UNAVAILABLE';

function usePool(uri, create = createPool, options = {}) {
  const pool = create({ uri, connectionLimit: 2, allowPublicKeyRetrieval: true, ...options });
  onTestFinished(() => (pool.promise?.() ?? pool).end().catch(() => {}));
  return pool;
}

/** A guard of its own on a pool of its own, as each process of an API has. */
function worker(url, routes, { isFenced = false, host = undefined } = {}) {
  const pool = usePool(url);
  const fence = { pool, lockName: new URL(url).pathname, syntheticRootsSql: 'SELECT 0' };
  return useRouter(routes, { receipts: { pool }, ...(isFenced && { fence }) }, host);
}

async function killConnectionsOf(url) {
  const sql = `SELECT id FROM information_schema.processlist WHERE db = '${new URL(url).pathname.slice(1)}'`;
  for (const row of await run(database.url, sql))
    await run(database.url, `KILL ${Object.values(row)[0]}`).catch(() => {});
}

describe.each([
  ['memory', async () => 'memory'],
  ['MySQL', async () => ({ pool: usePool(await database.create()) })],
  [
    'MySQL, on a callback pool with autocommit off',
    async () => {
      const pool = usePool(await database.create(), callbacks.createPool, {
        bigNumberStrings: true,
        supportBigNumbers: true,
      });
      return { pool: pool.on('connection', (connection) => connection.query('SET autocommit = 0')) };
    },
  ],
])('in %s', (_, receiptsOf) => {
  const useKept = async (routes) => useRouter(routes, { receipts: await receiptsOf() });

  test('a key goes from none through running to passed, and starts once', async () => {
    const gate = gated();
    const { call, receipt, list } = await useKept({ 'GET /a': gate.handler });
    const first = call('/a', 'k');
    await gate.entered;
    const { receipts } = await list();
    expect([await receipt('k'), await receipt('K')]).toEqual([
      { receipts, state: 'running' },
      { receipts, state: 'none' },
    ]);
    for (const more of [{}, { rerun: 'r' }]) expect(await call('/a', 'k', more)).toBe('200 already-running');
    gate.open();
    expect([await first, await call('/a', 'k'), gate.calls]).toEqual(['200 the reply', REPLAY, 1]);
    const { finished_at, ...ended } = await receipt('k');
    expect(ended).toEqual({ receipts, state: 'passed', http_status: 200, error_code: null });
    expect(Date.now() - Date.parse(finished_at)).toBeLessThan(60_000);
  });

  test('a failure is kept with its status and code, and without its body', async () => {
    const cases = {
      throws: [() => JSON.parse('{'), 500, 'CRON_HANDLER_FAILED'],
      status: [(response) => response.writeHead(502).end('private'), 502, null],
      coded: [(response) => response.end(`{"ok":false,"error":{"error_code":"오류'😀"}}`), 200, "오류'😀"],
      bare: [(response) => response.end('{"ok":false,"private":1}'), 200, ''],
      skips: [(response) => response.setHeader('x-dev-cron-result', 'maintenance').end(), 200, 'maintenance'],
      invalid: [(response) => response.writeHead(Number.NaN).end(), 500, 'CRON_HANDLER_FAILED'],
    };
    const { send, receipt } = await useKept({
      'GET /a': (request, response) => cases[request.headers['idempotency-key']][0](response),
    });
    for (const [key, [, http_status, error_code]] of Object.entries(cases)) {
      const call = () => send('/_dispatch/call/a', { 'idempotency-key': key });
      await call();
      expect(await receipt(key)).toMatchObject({ state: 'failed', http_status, error_code });
      const { brief, body } = await call();
      expect(brief).toMatch(new RegExp(`^${http_status} .* replay$`));
      expect(JSON.parse(body)).toEqual(error_code === null ? {} : { ok: false, error: { error_code } });
    }
  });

  test('each rerun starts an ended key once, in whatever order they come', async () => {
    const { call } = await useKept({ 'GET /a': done });
    const replies = [];
    for (const rerun of ['A', undefined, 'B', 'A', 'B', 'C'])
      replies.push(await call('/a', 'k', rerun && { rerun }));
    expect(replies).toEqual(['200 done', REPLAY, '200 done', REPLAY, REPLAY, '200 done']);
  });

  test('a caller that counts on other receipts starts nothing, nor does a busy lane leave one', async () => {
    const gate = gated();
    const handler = vi.fn(done);
    const { call, receipt, list } = await useKept({ 'GET /slow': gate.handler, 'GET /a': handler });
    expect(await call('/a', 'k', { receipts: 'other' })).toBe('409 CRON_RECEIPTS_CHANGED');
    const more = { receipts: (await list()).receipts, lane: 'aa' };
    expect(await call('/a', 'ended', more)).toBe('200 done');
    const slow = call('/slow', 'slow', more);
    await gate.entered;
    expect([await call('/a', 'k', more), await call('/a', 'ended', more)]).toEqual([
      '200 already-running',
      REPLAY,
    ]);
    expect([(await receipt('k')).state, handler.mock.calls.length]).toEqual(['none', 1]);
    gate.open();
    await slow;
  });

  test('a receipt expires after 7 days, under the same ID', async () => {
    const { call, receipt, list } = await useKept({ 'GET /a': done });
    await call('/a', 'k');
    const { receipts } = await list();
    const started = Date.now();
    const now = vi.spyOn(Date, 'now').mockReturnValue(started + 6.9 * DAY);
    onTestFinished(() => now.mockRestore());
    expect([(await list()).receipts, (await receipt('k')).state]).toEqual([receipts, 'passed']);
    now.mockReturnValue(started + 7.1 * DAY);
    await expect.poll(() => receipt('k')).toEqual({ receipts, state: 'none' });
  });
});

describe('across processes', () => {
  test('a key sent 20 times at once to two of them starts once', async () => {
    const url = await database.create();
    const handler = vi.fn(done);
    const workers = [await worker(url, { 'GET /a': handler }), await worker(url, { 'GET /a': handler })];
    for (const key of ['a', 'b', 'c'])
      await Promise.all(Array.from({ length: 20 }, (_, index) => workers[index % 2].call('/a', key)));
    expect([handler.mock.calls.length, workers.flatMap(({ errors }) => errors)]).toEqual([3, []]);
  });

  test('a lane and a route have one handler at a time, in each database', async () => {
    const url = await database.create();
    const gate = gated();
    const routes = { 'GET /slow': gate.handler, 'GET /next': done };
    const one = await worker(url, routes);
    const other = await worker(url, routes);
    const staging = await worker(await database.create(), routes);
    const first = one.call('/slow', 'k1', { lane: 'aa' });
    await gate.entered;
    expect([
      await other.call('/next', 'k2', { lane: 'aa' }),
      (await other.send('/slow')).brief,
      await other.call('/next', 'k3', { lane: 'bb' }),
      await staging.call('/next', 'k4', { lane: 'aa' }),
      (await other.receipt('k1')).state,
    ]).toEqual(['200 already-running', '200 already-running', '200 done', '200 done', 'running']);
    gate.open();
    expect([await first, await other.call('/next', 'k2', { lane: 'aa' })]).toEqual([
      '200 the reply',
      '200 done',
    ]);
  });

  test("another's handler behind the fence is already-running, and only a tool is maintenance", async () => {
    const url = await database.create();
    const gate = gated();
    const host = (router, guard) => (request, response) =>
      router(request, response, () => guard(done)(request, response));
    const routes = { 'GET /slow': gate.handler, 'GET /next': done };
    const one = await worker(url, routes, { isFenced: true });
    const other = await worker(url, routes, { isFenced: true, host });
    const first = one.call('/slow', 'k1', { lane: 'aa' });
    await gate.entered;
    expect([await other.call('/next', 'k2', { lane: 'bb' }), (await other.send('/wrapped')).brief]).toEqual([
      '200 already-running',
      '200 already-running',
    ]);
    gate.open();
    await first;

    const tool = await createConnection(url);
    onTestFinished(() => tool.destroy());
    await tool.query('DO GET_LOCK(?, 0)', [new URL(url).pathname]);
    expect([await other.call('/next', 'k2'), await other.call('/slow', 'k1')]).toEqual([
      '200 maintenance',
      REPLAY,
    ]);
    expect((await other.receipt('k2')).state).toBe('none');
  });

  test('a key whose connection is gone is abandoned, and a late end does not speak for its rerun', async () => {
    const url = await database.create();
    const gate = gated();
    const one = await worker(url, { 'GET /a': gate.handler });
    const first = one.call('/a', 'k');
    await gate.entered;
    await killConnectionsOf(url);
    const other = await worker(url, { 'GET /a': (_, response) => response.writeHead(500).end('again') });
    await expect.poll(async () => (await other.receipt('k')).state).toBe('abandoned');
    expect((await one.receipt('k')).state).toBe('running');
    expect([await other.call('/a', 'k'), await other.call('/a', 'k', { rerun: 'r' })]).toEqual([
      '409 CRON_RUN_ABANDONED',
      '500 again',
    ]);
    gate.open();
    expect([await first, (await other.receipt('k')).state]).toEqual(['200 the reply', 'failed']);
  });
});

test.each([
  [false, '200 the reply', { state: 'passed' }],
  [true, '503 CRON_DEV_DATA_FENCE_UNAVAILABLE', { state: 'failed', http_status: 503 }],
])(
  'a handler that outlives its connection still leaves its receipt (fenced: %s)',
  async (isFenced, reply, kept) => {
    const url = await database.create();
    const gate = gated();
    const { call, receipt } = await worker(url, { 'GET /a': gate.handler }, { isFenced });
    const first = call('/a', 'k');
    await gate.entered;
    await killConnectionsOf(url);
    gate.open();
    expect(await first).toBe(reply);
    expect(await receipt('k')).toMatchObject(kept);
  },
);

test('a fence on a pool of its own holds, and its loss fails the receipt', async () => {
  const url = await database.create();
  const fenceUrl = await database.create();
  const gate = gated();
  const fence = { pool: usePool(fenceUrl), lockName: 'apart', syntheticRootsSql: 'SELECT 0' };
  const { call, receipt } = await useRouter(
    { 'GET /a': done, 'GET /slow': gate.handler },
    { fence, receipts: { pool: usePool(url) } },
  );
  expect([await call('/a', 'k1'), (await receipt('k1')).state]).toEqual(['200 done', 'passed']);
  const slow = call('/slow', 'k2');
  await gate.entered;
  await killConnectionsOf(fenceUrl);
  gate.open();
  expect(await slow).toBe('503 CRON_DEV_DATA_FENCE_UNAVAILABLE');
  expect(await receipt('k2')).toMatchObject({ state: 'failed', http_status: 503 });
  await fence.pool.query("DO GET_LOCK('apart', 0)");
  await fence.pool.getConnection();
  expect([await call('/a', 'k3'), (await receipt('k3')).state]).toEqual(['200 maintenance', 'none']);
});

test.each([false, true])(
  'a receipt that cannot be ended does not cost the handler its reply (fenced: %s)',
  async (isFenced) => {
    const url = await database.create();
    const dropping = async (request, response) =>
      done(request, await run(url, 'DROP TABLE cron_receipts').then(() => response));
    const { call, errors } = await worker(url, { 'GET /a': dropping }, { isFenced });
    expect([await call('/a', 'k'), errors.map(({ code }) => code)]).toEqual([
      '200 done',
      ['CRON_RECEIPTS_UNAVAILABLE'],
    ]);
  },
);

test.each([false, true])(
  "new keys do not fill the driver's cache of row parsers (fenced: %s)",
  async (isFenced) => {
    const pool = usePool(await database.create());
    const columns = new Set();
    pool.on('connection', (connection) => {
      const query = connection.query.bind(connection);
      connection.query = (options, callback) =>
        query(options, (error, rows, fields) => {
          for (const { name } of fields ?? []) columns.add(name);
          callback(error, rows, fields);
        });
    });
    const fence = { pool, lockName: 'parsers', syntheticRootsSql: 'SELECT 0' };
    const { call, receipt } = await useRouter(
      { 'GET /a': done },
      { receipts: { pool }, ...(isFenced && { fence }) },
    );
    const countAfter = async (key) => (await call('/a', key)) && (await receipt(key)) && columns.size;
    const first = await countAfter('k1');
    expect([first > 0, await countAfter('k2')]).toEqual([true, first]);
  },
);

test('while the database of both the fence and the receipts is down, no handler starts', async () => {
  const handler = vi.fn(done);
  const { call } = await worker(await database.create(), { 'GET /a': handler }, { isFenced: true });
  await call('/a', 'before');
  await database.kill();
  const reply = await call('/a', 'k');
  await database.start();
  expect([reply, handler.mock.calls.length, await call('/a', 'k')]).toEqual([UNAVAILABLE, 1, '200 done']);
});

test('the ID outlives a restart, and changes when the table is emptied or dropped', async () => {
  const url = await database.create();
  const idOf = async () => (await (await worker(url, {})).list()).receipts;
  const ids = [await idOf(), await idOf()];
  for (const sql of ['TRUNCATE cron_receipts', 'DROP TABLE cron_receipts'])
    ids.push(await run(url, sql).then(idOf));
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2, 3]);
});

test('work that a borrower left open is not committed with a receipt', async () => {
  const pool = usePool(await database.create(), createPool, { connectionLimit: 1 });
  const { call, list } = await useRouter({ 'GET /a': done }, { receipts: { pool } });
  await list();
  for (const sql of ['CREATE TABLE t (n INT)', 'START TRANSACTION', 'INSERT INTO t VALUES (1)'])
    await pool.query(sql);
  expect([await call('/a', 'k'), await call('/a', 'k'), (await pool.query('SELECT * FROM t'))[0]]).toEqual([
    '200 done',
    REPLAY,
    [],
  ]);
});

test('a user who may not create the table is told what to run, and no handler starts until then', async () => {
  const url = new URL(await database.create());
  const handler = vi.fn(done);
  const admin = (sql) => run(database.url + url.pathname, sql);
  await admin("CREATE USER narrow IDENTIFIED BY 'pw'");
  await admin(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${url.pathname.slice(1)}.* TO narrow`);
  Object.assign(url, { username: 'narrow', password: 'pw' });
  await run(url.href, 'SELECT 1');
  const { call, send, errors } = await worker(url.href, { 'GET /a': handler });
  expect([await call('/a', 'k'), (await send('/_dispatch')).brief]).toEqual([UNAVAILABLE, UNAVAILABLE]);
  expect(handler).not.toHaveBeenCalled();
  await admin(/CREATE TABLE IF[^;]*/.exec(errors[0].message)[0]);
  expect(await call('/a', 'k')).toBe('200 done');
});
