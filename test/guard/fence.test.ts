import { setTimeout as sleep } from 'node:timers/promises';
import callbacks from 'mysql2';
import promises from 'mysql2/promise';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../ops/demo/database.ts';
import { useDatabase } from '../support/fixtures.ts';
import { gated, useGuard } from '../support/guarded.ts';

const database = useDatabase();
const done = (_, response) => response.end('done');
const UNAVAILABLE = '503 CRON_DEV_DATA_FENCE_UNAVAILABLE';
const scalar = async (url, sql) => Object.values((await run(url, sql))[0])[0];

/** Whatever the test does, it ends by checking that the lock is free and that both connections can be had. */
async function fenced({ driver = promises, pool: poolOptions, ...options } = {}) {
  const url = await database.create();
  await run(url, 'CREATE TABLE roots (id INT)');
  const pool = driver.createPool({
    uri: url,
    connectionLimit: 2,
    allowPublicKeyRetrieval: true,
    ...poolOptions,
  });
  const promised = pool.promise?.() ?? pool;
  const lockName = `it's ${new URL(url).pathname}`;
  const lock = callbacks.escape(lockName);
  const guard = await useGuard({
    fence: { pool, lockName, syntheticRootsSql: 'SELECT COUNT(*) FROM roots', ...options },
  });
  const holder = () => scalar(url, `SELECT IS_USED_LOCK(${lock})`);
  const tool = async () => {
    const connection = await promises.createConnection(url);
    onTestFinished(() => connection.destroy());
    return connection;
  };
  const expectWhole = async () => {
    await expect.poll(holder).toBeNull();
    for (const connection of await Promise.all([promised.getConnection(), promised.getConnection()]))
      await connection.ping();
    await promised.end();
  };
  return { ...guard, url, promised, lock, holder, tool, expectWhole };
}

// The two kinds differ only in how a connection is borrowed, asked and lost.
describe.each([
  ['callback', callbacks],
  ['promise', promises],
])('with a %s pool of two', (_, driver) => {
  test('ten requests meet maintenance while a tool holds the lock', async () => {
    const { mount, lock, tool, expectWhole } = await fenced({ driver });
    const connection = await tool();
    const handler = vi.fn(done);
    await connection.query(`SELECT GET_LOCK(${lock}, 0)`);
    const call = mount(handler);
    for (let count = 0; count < 10; count++) expect((await call()).brief).toBe('200 maintenance');
    expect(handler).not.toHaveBeenCalled();
    await connection.query(`SELECT RELEASE_LOCK(${lock})`);
    expect((await call()).brief).toBe('200 done');
    await expectWhole();
  });

  test("a root is maintenance and none is not, whatever the pool's options", async () => {
    const pool = {
      supportBigNumbers: true,
      bigNumberStrings: true,
      nestTables: true,
      typeCast: (field) => field.string(),
    };
    const { mount, url, expectWhole } = await fenced({ driver, pool });
    const call = mount(done);
    expect((await call()).brief).toBe('200 done');
    await run(url, 'INSERT INTO roots VALUES (1)');
    expect((await call()).brief).toBe('200 maintenance');
    await expectWhole();
  });

  test('a connection that was returned mid-transaction still sees a new root', async () => {
    const { mount, url, promised, expectWhole } = await fenced({ driver });
    const careless = await promised.getConnection();
    await careless.query('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    careless.release();
    await run(url, 'INSERT INTO roots VALUES (1)');
    expect((await mount(done)()).brief).toBe('200 maintenance');
    await expectWhole();
  });

  test("when the fence's connection is killed, none of the handler's reply is sent", async () => {
    const { mount, url, holder, errors, expectWhole } = await fenced({ driver });
    const gate = gated();
    const reply = mount(gate.handler)();
    await gate.entered;
    await run(url, `KILL ${await holder()}`);
    gate.open();
    expect([(await reply).brief, (await reply).headers['x-handler']]).toEqual([UNAVAILABLE, undefined]);
    expect(errors).toMatchObject([{ code: 'CRON_DEV_DATA_FENCE_UNAVAILABLE', cause: expect.anything() }]);
    await expectWhole();
  });

  test.each([
    'SELECT id FROM roots',
    'SELECT 0 UNION ALL SELECT 0',
    'SELECT 0, 0',
    'SELECT NULL',
    "SELECT '0'",
    'SELECT -1',
    'DO 0',
    'SELECT * FROM absent',
  ])('the root query %s is a doubt', async (syntheticRootsSql) => {
    const { mount, expectWhole } = await fenced({ driver, syntheticRootsSql });
    const handler = vi.fn(done);
    expect([(await mount(handler)()).brief, handler.mock.calls]).toEqual([UNAVAILABLE, []]);
    await expectWhole();
  });
});

test('the lock outlasts a wait_timeout of 2 s under a handler of 5 s', async () => {
  const { mount, promised, holder, expectWhole } = await fenced();
  const gate = gated();
  await promised.query('SET SESSION wait_timeout = 2');
  const reply = mount(gate.handler)();
  await gate.entered;
  const first = await holder();
  await sleep(5000);
  expect([await holder(), first]).toEqual([first, expect.any(Number)]);
  gate.open();
  expect((await reply).brief).toBe('200 the reply');
  await expectWhole();
});

test('a handler that writes 200 and rejects with undefined is a failure', async () => {
  const { mount, expectWhole } = await fenced();
  expect((await mount((_, response) => Promise.reject(void response.end('done')))()).brief).toBe(
    '500 CRON_HANDLER_FAILED',
  );
  await expectWhole();
});

test('a callback handler keeps the lock until it ends its response, and another handler is already-running', async () => {
  const { mount, holder, expectWhole } = await fenced();
  const gate = gated();
  const reply = mount((request, response) => void gate.handler(request, response))();
  await gate.entered;
  expect([(await mount(done)()).brief, await holder()]).toEqual(['200 already-running', expect.any(Number)]);
  gate.open();
  expect((await reply).brief).toBe('200 the reply');
  await expectWhole();
});

test('a caller that hangs up does not release the lock', async () => {
  const { mount, holder, expectWhole } = await fenced();
  const gate = gated();
  const hangUp = new AbortController();
  const reply = mount(gate.handler)({}, hangUp.signal);
  await gate.entered;
  hangUp.abort();
  await expect(reply).rejects.toThrow();
  await sleep(300);
  expect(await holder()).toEqual(expect.any(Number));
  gate.open();
  await expectWhole();
});

test.each([
  ['is down', () => database.kill(), () => database.start()],
  ['stops answering', () => database.signal('SIGSTOP'), () => database.signal('SIGCONT')],
])('a server that %s is a doubt, until it is back', async (_, fail, mend) => {
  const { mount, expectWhole } = await fenced({ timeoutMs: 1500 });
  const handler = vi.fn(done);
  const call = mount(handler);
  await call();
  await fail();
  const replies = [(await call()).brief, (await call()).brief];
  await mend();
  expect([replies, handler.mock.calls.length]).toEqual([[UNAVAILABLE, UNAVAILABLE], 1]);
  await expect.poll(async () => (await call()).brief).toBe('200 done');
  await expectWhole();
});

test('raced against a data tool for 500 requests, no handler sees a root or overlaps it', async () => {
  const { mount, lock, tool, promised, expectWhole } = await fenced();
  const connection = await tool();
  let isToolIn = false;
  let isOver = false;
  let breaches = 0;
  const working = (async () => {
    for (let round = 0; !isOver; round++) {
      await connection.query(`SELECT GET_LOCK(${lock}, 10)`);
      isToolIn = true;
      await connection.query(round % 2 === 0 ? 'INSERT INTO roots VALUES (1)' : 'DELETE FROM roots');
      isToolIn = false;
      await connection.query(`SELECT RELEASE_LOCK(${lock})`);
      await sleep(round % 11);
    }
  })();
  const call = mount(async (_, response) => {
    const wasIn = isToolIn;
    const [rows] = await promised.query('SELECT * FROM roots');
    if (wasIn || isToolIn || rows.length > 0) breaches++;
    response.end('done');
  });
  const replies = new Set();
  for (let count = 0; count < 500; count++) replies.add((await call()).brief);
  isOver = true;
  await working;
  expect([breaches, [...replies].sort()]).toEqual([0, ['200 done', '200 maintenance']]);
  await expectWhole();
});
