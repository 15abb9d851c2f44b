import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import callbacks from 'mysql2';
import { createConnection } from 'mysql2/promise';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { DAY } from '../../src/time/duration.ts';
import { usePgBouncer } from '../postgres/pgbouncer.ts';
import { useDatabase, usePostgres } from '../support/fixtures.ts';
import { gated } from '../support/guarded.ts';
import { TOKEN } from '../support/project.ts';
import { buildRelease } from '../support/release.ts';
import { cutConnections, usePool, useRouter } from '../support/routed.ts';

const database = useDatabase();
const postgres = usePostgres();
const NOTHING_FORGOTTEN = '1970-01-01T00:00:00.000Z';
const done = (_, response) => response.end('done');
const REPLAY = '200 {"ok":true,"result":null} replay';
const UNAVAILABLE = '503 CRON_RECEIPTS_UNAVAILABLE';

/** A guard of its own on a pool of its own, as each process of an API has. */
function worker(url, routes, { isFenced = false, host = undefined, size = 2 } = {}) {
  const pool = usePool(url, { size });
  const fence = { pool, lockName: new URL(url).pathname, syntheticRootsSql: 'SELECT 0' };
  return useRouter(routes, { receipts: { pool }, ...(isFenced && { fence }) }, host);
}

/**
 * A way to the database on which `loseAnswer()` loses the answer to the next write of a receipt. The connection then
 * breaks. With `{ staysDown: true }`, no new one is taken until `reopen()`.
 */
async function useLossyLink(url) {
  const { port } = new URL(url);
  let loss;
  let isDown = false;
  const server = createServer((client) => {
    if (isDown) return client.destroy();
    const upstream = connect(Number(port), '127.0.0.1');
    let isLosing = false;
    client.on('data', (bytes) => {
      if (
        loss &&
        /(INTO|UPDATE) cron_receipts/.test(bytes) &&
        /running/.test(bytes) &&
        !/DELETE/.test(bytes)
      ) {
        isLosing = true;
        isDown = loss.staysDown;
        loss = undefined;
      }
      upstream.write(bytes);
    });
    upstream.on('data', (bytes) => (isLosing ? client.destroy() : client.write(bytes)));
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    loseAnswer({ staysDown = false } = {}) {
      loss = { staysDown };
    },
    reopen() {
      isDown = false;
    },
  };
}

describe.each([
  ['memory', async () => 'memory'],
  ['MySQL', async () => ({ pool: usePool(await database.create(), { size: 4 }) })],
  ['PostgreSQL', async () => ({ pool: usePool(await postgres.create(), { size: 4 }) })],
  [
    'MySQL, on a callback pool with autocommit off',
    async () => {
      const pool = usePool(
        await database.create(),
        { size: 4, bigNumberStrings: true, supportBigNumbers: true },
        callbacks.createPool,
      );
      return { pool: pool.on('connection', (connection) => connection.query('SET autocommit = 0')) };
    },
  ],
])('in %s', (_, receiptsOf) => {
  const useKept = async (routes) => useRouter(routes, { receipts: await receiptsOf() });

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
      expect(JSON.parse(body)).toMatchObject(error_code === null ? {} : { ok: false, error: { error_code } });
      expect(body + JSON.stringify(await receipt(key))).not.toContain('private');
    }
  });

  test("a receipt keeps the result and the error's text, whatever characters they have", async () => {
    const text = `it's "a\\b" ? $1 :x \0 오류 \ud83d ${'😀'.repeat(300)}`;
    const { call, receipt } = await useKept({
      'GET /sum': (_, response) => response.end(JSON.stringify({ result: { [text]: 1.5, note: 'text' } })),
      'GET /throws': () => Promise.reject(new Error(text)),
    });
    await Promise.all([call('/sum', 'sum'), call('/throws', 'throws')]);
    expect((await receipt('sum')).result).toEqual({ [text]: 1.5 });
    expect((await receipt('throws')).error_message).toBe([...text].slice(0, 300).join(''));
  });

  test("a key of another route or request is refused, unless it is a rerun of the receipt's own run", async () => {
    const handler = vi.fn(done);
    const { call, receipt } = await useKept({ 'GET /a': done, 'GET /b': handler });
    const own = { 'request-hash': 'h', 'run-id': 'r1' };
    await call('/a', 'k', own);
    for (const [path, more] of [
      ['/b', own],
      ['/b', { rerun: 'x' }],
      ['/b', { rerun: 'x', 'run-id': 'r2' }],
      ['/a', { 'request-hash': 'other' }],
    ])
      expect(await call(path, 'k', more)).toBe('409 CRON_KEY_CONFLICT');
    expect([await call('/a', 'k', { ...own, 'run-id': 'r2' }), handler.mock.calls]).toEqual([REPLAY, []]);
    expect(await call('/b', 'k', { 'run-id': 'r1', rerun: 'x' })).toBe('200 done');
    expect((await receipt('k')).route).toBe('GET /b');
  });

  test('a receipt expires after 7 days, and kept_since says so after the clock has come back', async () => {
    const gate = gated();
    const { call, receipt, list } = await useKept({ 'GET /a': done, 'GET /slow': gate.handler });
    const started = Date.now();
    const slow = call('/slow', 'slow');
    await gate.entered;
    // The dispatcher's clock is ahead of the guard's.
    await call('/a', 'k', { 'claimed-at': new Date(started + 60_000).toISOString() });
    const { receipts } = await list();
    const now = vi.spyOn(Date, 'now').mockReturnValue(started + 6.9 * DAY);
    onTestFinished(() => now.mockRestore());
    expect([(await list()).kept_since, (await receipt('k')).state]).toEqual([NOTHING_FORGOTTEN, 'passed']);
    now.mockReturnValue(started + 8 * DAY);
    await expect.poll(async () => (await receipt('k')).state).toBe('none');
    now.mockRestore();
    const kept_since = new Date(started + 60_001).toISOString();
    expect(await receipt('k')).toEqual({ receipts, kept_since, state: 'none' });
    gate.open();
    expect([await slow, (await receipt('slow')).state]).toEqual(['200 the reply', 'passed']);
  });
});

describe.each([
  ['MySQL', database],
  ['PostgreSQL', postgres],
])('across processes on %s', (_, database) => {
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
      await other.call('/slow', 'k5', { job: 'named' }),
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

  test('the ID outlives a restart, and changes when the table is emptied or dropped', async () => {
    const url = await database.create();
    const idOf = async () => (await (await worker(url, {})).list()).receipts;
    const ids = [await idOf(), await idOf()];
    for (const sql of ['TRUNCATE cron_receipts', 'DROP TABLE cron_receipts'])
      ids.push(await run(url, sql).then(idOf));
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2, 3]);
  });

  test('work that a borrower left open is not committed with a receipt', async () => {
    const url = await database.create();
    const pool = usePool(url, { size: 1 });
    const { call, list } = await useRouter({ 'GET /a': done }, { receipts: { pool } });
    await list();
    for (const sql of ['CREATE TABLE t (n INT)', 'BEGIN', 'INSERT INTO t VALUES (1)']) await pool.query(sql);
    expect([await call('/a', 'k'), await call('/a', 'k'), await run(url, 'SELECT * FROM t')]).toEqual([
      '200 done',
      REPLAY,
      [],
    ]);
  });

  test("the guard leaves its pool's last connection to the handlers, which would wait for it for ever", async () => {
    const pool = usePool(await database.create(), { size: 2 });
    const gate = gated();
    const routes = { 'GET /slow': gate.handler, 'GET /next': done };
    const { call, errors } = await useRouter(routes, { receipts: { pool } });
    const first = call('/slow', 'k1');
    await gate.entered;
    const refused = await call('/next', 'k2');
    gate.open();
    expect([refused, await first, await call('/next', 'k2')]).toEqual([
      UNAVAILABLE,
      '200 the reply',
      '200 done',
    ]);
    expect(errors).toMatchObject([{ message: expect.stringContaining('larger than 2') }]);
  });

  test('a receipt that waited too long for a locked table is not written after all', async () => {
    const url = await database.create();
    const { call, list } = await useRouter(
      { 'GET /a': done },
      { receipts: { pool: usePool(url), timeoutMs: 600 } },
    );
    await list();
    const backup = usePool(url, { size: 1 });
    const isMysql = url.startsWith('mysql');
    await backup.query(
      isMysql ? 'LOCK TABLES cron_receipts READ' : 'BEGIN; LOCK cron_receipts IN SHARE MODE',
    );
    const refused = await call('/a', 'k');
    await backup.query(isMysql ? 'UNLOCK TABLES' : 'COMMIT');
    expect(refused).toBe(UNAVAILABLE);
    expect(await call('/a', 'k')).toBe('200 done');
  });

  test('a start whose answer is lost is taken back, at once or when the database is there again', async () => {
    const url = await database.create();
    const link = await useLossyLink(url);
    const handler = vi.fn(done);
    const one = await worker(link.url, { 'GET /a': handler });
    const other = await worker(url, { 'GET /a': handler });
    await other.list();
    link.loseAnswer();
    expect([await one.call('/a', 'k'), (await other.receipt('k')).state]).toEqual([UNAVAILABLE, 'none']);
    await expect.poll(() => other.call('/a', 'k')).toBe('200 done');

    const passed = await other.receipt('k');
    link.loseAnswer({ staysDown: true });
    expect(await one.call('/a', 'k', { rerun: 'r' })).toBe(UNAVAILABLE);
    link.reopen();
    await expect.poll(() => other.receipt('k'), { timeout: 10_000, interval: 250 }).toEqual(passed);
    expect([await other.call('/a', 'k', { rerun: 'r' }), handler.mock.calls.length]).toEqual(['200 done', 2]);
  });

  test('two jobs share a route, and no job overlaps itself or a call that names none', async () => {
    const url = await database.create();
    const gate = gated();
    const routes = {
      'GET /sync': (request, response) =>
        (request.url.endsWith('kr') ? gate.handler : done)(request, response),
    };
    const workers = [await worker(url, routes, { size: 3 }), await worker(url, routes)];
    const { receipts } = await workers[0].list();
    const first = workers[0].call('/sync?kr', 'k', { job: 'kr', lane: 'aa', receipts });
    await gate.entered;
    for (const [index, { call, send }] of workers.entries()) {
      expect([
        await call('/sync?jp', `jp${index}`, { job: 'jp', lane: 'bb' }),
        await call('/sync?other', `kr${index}`, { job: 'kr' }),
        (await send('/sync')).brief,
      ]).toEqual(['200 done', '200 already-running', '200 already-running']);
    }
    gate.open();
    expect([await first, (await workers[1].send('/sync')).brief]).toEqual(['200 the reply', '200 done']);
  });

  test('a key whose connection is gone is abandoned, and a late end does not speak for its rerun', async () => {
    const url = await database.create();
    const gate = gated();
    const one = await worker(url, { 'GET /a': gate.handler });
    const first = one.call('/a', 'k');
    await gate.entered;
    await cutConnections(url);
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
    await cutConnections(url);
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
  await cutConnections(fenceUrl);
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
    await countAfter('k0');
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

test('so is one on PostgreSQL', async () => {
  const url = new URL(await postgres.create());
  const admin = (sql) => run(Object.assign(new URL(postgres.url), { pathname: url.pathname }).href, sql);
  await admin("CREATE USER narrow PASSWORD 'pw'");
  const { call, errors } = await worker(Object.assign(url, { username: 'narrow', password: 'pw' }).href, {
    'GET /a': done,
  });
  expect(await call('/a', 'k')).toBe(UNAVAILABLE);
  await admin(/CREATE TABLE IF.*/s.exec(errors[0].message)[0]);
  await admin('GRANT SELECT, INSERT, UPDATE, DELETE ON cron_receipts TO narrow');
  expect(await call('/a', 'k')).toBe('200 done');
});

test('a receipt is on the disk before its handler starts, also where synchronous_commit is off', async () => {
  const url = await postgres.create();
  const pool = usePool(url, { size: 1, options: '-c synchronous_commit=off' });
  const { call, list } = await useRouter({ 'GET /a': done }, { receipts: { pool } });
  await list();
  await run(
    url,
    "ALTER TABLE cron_receipts ADD CHECK (current_setting('synchronous_commit') = 'on') NOT VALID",
  );
  expect(await call('/a', 'k')).toBe('200 done');
  expect((await pool.query('SHOW synchronous_commit')).rows).toEqual([{ synchronous_commit: 'off' }]);
});

test('behind a pooler that shares sessions, no handler starts', async () => {
  const urlOf = await usePgBouncer(postgres, await postgres.create());
  const own = await worker(urlOf('session'), { 'GET /a': done });
  const shared = await worker(urlOf('transaction'), { 'GET /a': done });
  expect([await own.call('/a', 'k'), await shared.call('/a', 'k2')]).toEqual(['200 done', UNAVAILABLE]);
  expect(shared.errors[0].message).toContain('pool_mode = session');
});

test('a table that release 1.1.0 made serves both releases, with no change of its columns', async () => {
  const url = await database.create();
  const routes = { 'GET /a': done };
  const { createCronGuard } = await import(`${await buildRelease('1.1.0')}/dist/guard.mjs`);
  const host = () =>
    createCronGuard({ env: { DEV_CRON_TOKEN: TOKEN }, receipts: { pool: usePool(url) } }).router(routes);
  const old = await useRouter({}, {}, host);
  expect([await old.call('/a', 'k'), await old.call('/a', 'k', { rerun: 'A' })]).toEqual([
    '200 done',
    '200 done',
  ]);
  const columns = await run(url, 'SHOW CREATE TABLE cron_receipts');

  const { call, receipt } = await worker(url, routes);
  const kept = await receipt('k');
  expect(kept).toMatchObject(await old.receipt('k'));
  // Nothing says what the old release has deleted.
  expect(Date.now() - Date.parse(kept.kept_since)).toBeLessThan(60_000);
  expect([await call('/a', 'k', { rerun: 'A' }), await call('/a', 'k', { rerun: 'B' })]).toEqual([
    '200 {"ok":true} replay',
    '200 done',
  ]);
  expect(await old.call('/a', 'k', { rerun: 'B' })).toBe('200 {"ok":true} replay');
  expect(await run(url, 'SHOW CREATE TABLE cron_receipts')).toEqual(columns);
});
