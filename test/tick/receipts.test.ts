/** Ticks against the real guard, all in this process, with a network between them that loses things. */
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { run as query } from '../../ops/demo/database.ts';
import { usePostgres } from '../support/fixtures.ts';
import { job, seoul } from '../support/project.ts';
import { passOn, startProxy } from '../support/proxy.ts';
import { cutConnections, usePool, useRouter } from '../support/routed.ts';
import { useWatched } from '../support/watched.ts';

const DAILY = '0 10 * * *';
const MONTHLY = '0 10 10 * *';
const postgres = usePostgres();
const dropping = (request) => request.reply();
const losingReply = (request) => request.forward().then(() => request.reply());

/** The handler has ended, and the guard then finds that it no longer has its fence. */
async function losingFence(request) {
  await request.forward();
  const body = JSON.stringify({ ok: false, error: { error_code: 'CRON_DEV_DATA_FENCE_UNAVAILABLE' } });
  request.reply({ status: 503, headers: { 'x-dispatch-guard': '1' }, body });
}

/** The handler of each job `NAME` does `work[NAME]`, and `started` lists them. `restart` gives the API a new worker. */
async function useGuarded(jobs, { work = {}, url, atomic = false } = {}) {
  const watched = await useWatched({ guard: {}, jobs });
  const { project } = watched;
  const started = [];
  const handlerOf = (name) => (run) => started.push(name) && work[name]?.(run);
  const routesOf = (guard) =>
    Object.fromEntries(
      [...jobs.map(({ name }) => name), 'other'].map((name) => [
        `GET /${name}`,
        guard.job(handlerOf(name), { atomic }),
      ]),
    );
  const world = { ...watched, started };
  world.restart = async () => {
    world.worker = await useRouter(routesOf, { receipts: url ? { pool: usePool(url) } : 'memory' });
  };
  await world.restart();
  const proxy = await startProxy(() => world.worker.server.address().port);
  onTestFinished(() => proxy.stop());
  project.setEnv({ DEV_CRON_BASE_URL: proxy.url });

  /** What the network does to the next calls. */
  world.onCalls = (...faults) => {
    proxy.handle = (request) => ((request.isCall && faults.shift()) || passOn)(request);
  };
  /** The records that a tick or a command wrote. */
  world.records = async (time, asked) => {
    const from = project.log().length;
    await watched.tick(time, asked && { work: asked });
    const records = project.log().slice(from);
    return records.map(({ job_name, reason, state, message }) => message ?? `${job_name} ${reason} ${state}`);
  };
  world.byHand = (time, name, params = undefined) =>
    world.records(time, { kind: 'manual', names: [name], force: false, params });
  world.backfill = (time, name, again = false, params = undefined) => {
    const backfill = { name, from: seoul('10:00'), to: seoul('10:00'), again, params, note: null };
    return world.records(time, { kind: 'backfill', backfill, onPlanned: async () => {} });
  };
  return Object.assign(world, { proxy });
}

/** Work that waits until the test ends it. */
function held() {
  const events = new EventTarget();
  return {
    work: () =>
      events.dispatchEvent(new Event('start')) && once(events, 'end').then(([{ detail }]) => detail),
    started: () => once(events, 'start'),
    end: (detail) => events.dispatchEvent(new CustomEvent('end', { detail })),
  };
}

/** The caller is cut off once the handler has started. */
const cutOffIn = (handler) => (request) => {
  handler.started().then(() => request.reply());
  request.forward();
};

test.each([
  ['route', { path: '/other' }],
  ['query', { path: '/cleanup?tenant=2' }],
])(
  "a project whose job has another's name, and its own %s, takes nothing from its receipt",
  async (_, own) => {
    const first = await useGuarded([job('cleanup', DAILY)]);
    await first.tick('10:00:01');
    const second = await useGuarded([job('cleanup', DAILY, own)]);
    second.worker = first.worker;
    expect(await second.records('10:00:02')).toEqual(['cleanup unguarded pending']);
    expect(second.messages.join()).toContain('its own `name`');
    second.onCalls(losingReply);
    await second.tick('10:01:01');
    expect(await second.records('10:02:01')).toEqual([expect.stringMatching(/not settled.*its own `name`/)]);
    expect(first.started).toEqual(['cleanup']);
  },
);

test('a job whose path was mended after a failure can be run again', async () => {
  const { tick, edit, byHand, started } = await useGuarded([job('a', DAILY)], {
    work: { a: () => JSON.parse('{') },
  });
  await tick('10:00:01');
  edit({ guard: {}, jobs: [job('a', DAILY, { path: '/other' })] });
  expect([await byHand('10:05:00', 'a'), started]).toEqual([['a ok passed'], ['a', 'other']]);
});

test('a receipt that expired while the clock had leapt is not taken for a call that never started', async () => {
  const world = await useGuarded([job('a', MONTHLY)]);
  world.onCalls(losingReply);
  await world.tick('10:00:01');
  world.setClock('2026-03-18 10:00:30');
  await world.worker.list();
  expect([await world.records('10:01:01'), await world.records('10:02:01'), world.started]).toEqual([
    [],
    [],
    ['a'],
  ]);
});

test.each([100_000, 2_000_000])('a reply of %d bytes that ends in "ok": false has failed', async (size) => {
  const world = await useGuarded([job('a', DAILY)]);
  const handler = (_, response) => response.end(JSON.stringify({ rows: 'x'.repeat(size), ok: false }));
  world.worker = await useRouter({ 'GET /a': handler }, { maxResponseBytes: 2 * size });
  expect(await world.records('10:00:01')).toEqual(['a api-error failed']);
});

test("a failure's text is the same by its reply and by its receipt", async () => {
  const world = await useGuarded([job('a', DAILY), job('b', DAILY, { path: '/a' })]);
  const body = JSON.stringify({ message: ['no date', 'no amount'], error: 'Bad Request' });
  world.worker = await useRouter(
    { 'GET /a': (_, response) => response.writeHead(400).end(body) },
    { receipts: 'memory' },
  );
  world.onCalls(losingReply);
  await world.tick('10:00:01');
  const texts = world.project.log().flatMap(({ error_message }) => error_message ?? []);
  expect(texts).toEqual(['no date; no amount', 'no date; no amount']);
});

test('a receipt is asked for after a day with no tick, and by a backfill', async () => {
  const world = await useGuarded([job('a', MONTHLY), job('b', MONTHLY, { lane: 'b' })]);
  world.onCalls(dropping, dropping);
  await world.tick('10:00:01');
  expect(await world.backfill('2026-03-11 11:00:00', 'a')).toEqual(['a unreachable pending', 'a ok passed']);
  expect(await world.records('2026-03-13 11:00:01')).toContain('b unreachable pending');
});

describe('a request that never arrives', () => {
  const useLane = (more) => useGuarded([job('extract', DAILY, more), job('purge', DAILY)]);

  test('is sent again before the next job of its lane', async () => {
    const { onCalls, tick, started } = await useLane({ retries: 2 });
    onCalls(dropping, dropping);
    await tick('10:00:01');
    expect(started).toEqual(['extract', 'purge']);
  });

  test('keeps its place while its receipt cannot be had', async () => {
    const { proxy, onCalls, records, started } = await useLane();
    proxy.handle = (request) => (request.url === '/_dispatch' ? passOn : dropping)(request);
    expect((await records('10:00:01')).at(-1)).toBe('purge unreachable pending');
    onCalls();
    await records('10:01:01');
    expect(started).toEqual(['extract', 'purge']);
  });

  test('does not starve its lane if it is lost each time', async () => {
    const { proxy, tick, started } = await useLane();
    proxy.handle = (request) => (request.url.endsWith('/extract') ? dropping : passOn)(request);
    await tick('10:00:01');
    expect(started).toEqual(['purge']);
  });
});

describe('--job on a slot that may have run', () => {
  test('starts nothing if its receipt has passed, or is running', async () => {
    const handler = held();
    const { onCalls, tick, byHand, started } = await useGuarded([job('a', DAILY)], {
      work: { a: handler.work },
    });
    onCalls(cutOffIn(handler));
    await tick('10:00:01');
    expect(await byHand('10:00:20', 'a')).toEqual(['a already-running unknown']);
    handler.end();
    expect([await byHand('10:00:40', 'a'), started]).toEqual([['a ok passed'], ['a']]);
  });

  test('starts nothing if its receipt cannot be read, and has passed', async () => {
    const { proxy, onCalls, tick, byHand, started } = await useGuarded([job('a', DAILY)]);
    onCalls(losingReply);
    await tick('10:00:01');
    proxy.handle = (request) => (request.url.includes('/receipts/') ? dropping : passOn)(request);
    expect([(await byHand('10:00:20', 'a')).at(-1), started]).toEqual(['a ok passed', ['a']]);
  });
});

describe('a run with parameters', () => {
  const KR = { tenant: 'kr' };
  async function useTenants() {
    const tenants = [];
    const work = { a: ({ params }) => tenants.push(params.tenant) };
    const world = await useGuarded([job('a', DAILY, { params: { tenant: 'all' } })], { work });
    await world.tick('10:00:01');
    return Object.assign(world, { tenants });
  }

  test('is settled by its own receipt, and no tick sends it again', async () => {
    const { onCalls, byHand, records, tenants } = await useTenants();
    onCalls(dropping, losingReply);
    await byHand('10:01:00', 'a', KR);
    expect(await records('10:02:01')).toEqual(['a unreachable missed']);
    await byHand('10:03:00', 'a', KR);
    expect([await records('10:04:01'), tenants]).toEqual([['a ok passed'], ['all', 'kr']]);
  });

  test('starts once however often its backfill is repeated, and once more for --again', async () => {
    const { onCalls, backfill, tenants } = await useTenants();
    onCalls(dropping, losingReply);
    for (const minute of [1, 2, 3, 4]) await backfill(`10:0${minute}:00`, 'a', false, KR);
    expect(tenants).toEqual(['all', 'kr']);
    expect([await backfill('10:05:00', 'a', true, KR), tenants]).toEqual([
      ['a ok passed'],
      ['all', 'kr', 'kr'],
    ]);
  });
});

test('an abandoned run is alerted as that, and is settled if its handler ends after all', async () => {
  const url = await postgres.create();
  const handler = held();
  const world = await useGuarded([job('a', DAILY)], { url, work: { a: handler.work } });
  world.onCalls(cutOffIn(handler));
  await world.tick('10:00:01');
  await cutConnections(url);
  const { guard } = world.worker;
  await world.restart();
  expect(await world.tick('10:01:01')).toEqual([expect.stringMatching(/^a was abandoned.*part of its work/)]);
  expect(await world.tick('10:02:01')).toEqual([]);
  handler.end();
  await guard.drain();
  expect([await world.records('10:03:01'), await world.problems()]).toEqual([['a ok passed'], []]);
});

describe('an atomic job', () => {
  /** `deaths` times, the guard loses the handler before its commit. */
  async function useAtomic(more, deaths = 0) {
    const url = await postgres.create();
    await query(url, 'CREATE TABLE paid (n INT)');
    const pool = usePool(url);
    const cuts = [];
    const lost = held();
    const died = new EventTarget();
    const pay = async (run) => {
      if (deaths-- > 0) {
        await cutConnections(url);
        await world.restart();
        if (!more.async) cuts.shift().reply();
        died.dispatchEvent(new Event('death'));
        return lost.work();
      }
      const client = await pool.connect();
      await client.query('BEGIN; INSERT INTO paid VALUES (1)');
      await run.markDone(client);
      await client.query('COMMIT');
      client.release();
      return { rows: 1 };
    };
    const world = await useGuarded([job('pay', DAILY, more)], { url, atomic: true, work: { pay } });
    const dying = (request) => cuts.push(request) && request.forward();
    if (!more.async) world.onCalls(...Array(deaths).fill(dying));
    const rows = async () => (await query(url, 'SELECT * FROM paid')).length;
    return Object.assign(world, { lost, rows, death: () => once(died, 'death') });
  }

  test('whose API dies is sent again up to `retries` times, and is then missed', async () => {
    const world = await useAtomic({ retries: 1 }, 2);
    await world.tick('10:00:01');
    expect(await world.records('10:01:01')).toEqual([
      'pay unreachable pending',
      'pay connection-lost unknown',
    ]);
    expect(await world.records('10:02:01')).toEqual(['pay unreachable missed']);
    world.lost.end();
    expect(world.messages.at(-1)).toMatch(/pay was missed.*died 2 times before its commit/);
    expect([await world.records('10:03:01'), await world.rows()]).toEqual([[], 0]);
    expect([await world.backfill('10:04:00', 'pay'), await world.rows()]).toEqual([['pay ok passed'], 1]);
  });

  test('that is async, and whose API dies, is sent again', async () => {
    const world = await useAtomic({ retries: 1, async: { deadline: '2h' } }, 1);
    onTestFinished(() => void world.lost.end());
    await Promise.all([world.death(), world.tick('10:00:01')]);
    expect(await world.records('10:30:01')).toEqual(['pay unreachable pending', 'pay started running']);
    expect(world.messages.at(-1)).toContain('pay has failed, and is running again (');
    await world.worker.guard.drain();
    expect([await world.records('10:31:01'), await world.rows()]).toEqual([['pay ok passed'], 1]);
  });

  test.each([
    ['a lost reply', losingReply],
    ['a fence that was lost', losingFence],
  ])('is not repeated by an idempotent retry after %s, also under --again', async (_, fault) => {
    const world = await useAtomic({ idempotent: true, retries: 1 });
    world.onCalls(fault);
    expect([await world.records('10:00:01'), await world.rows()]).toEqual([['pay ok passed'], 1]);
    world.onCalls(fault);
    expect([await world.backfill('10:05:00', 'pay', true), await world.rows()]).toEqual([
      ['pay ok passed'],
      2,
    ]);
  });
});

describe('an async job', () => {
  const exporting = job('export', DAILY, {
    async: { deadline: '1h' },
    expect: { result: { rows: { min: 1 } } },
  });

  test.each([
    [{ rows: 9 }, '10:30:01', 'export ok passed'],
    [{ rows: 0 }, '10:30:01', 'export unexpected-result failed'],
    [{ rows: 9 }, '11:30:01', 'export ok passed'],
  ])('frees its lane, and is evaluated by its receipt (%j at %s)', async (result, time, record) => {
    const handler = held();
    const world = await useGuarded([exporting, job('next', DAILY)], { work: { export: handler.work } });
    expect(await world.records('10:00:01')).toEqual(['export started running', 'next ok passed']);
    expect(await world.records(time)).toEqual(time > '11' ? ['export timeout unknown'] : []);
    handler.end(result);
    await world.worker.guard.drain();
    expect(await world.records(seoul(time) + 600_000)).toEqual([record]);
    expect(world.project.log().at(-1).result).toEqual(result);
  });

  test('is abandoned if its API restarts with receipts in memory', async () => {
    const handler = held();
    const world = await useGuarded([exporting], { work: { export: handler.work } });
    await world.tick('10:00:01');
    await world.restart();
    expect(await world.records('10:01:01')).toEqual(['export abandoned unknown']);
    handler.end();
  });
});

test('hold waits for a call that timed out, while its receipt says running', async () => {
  const handler = held();
  const { records, project } = await useGuarded([job('a', DAILY, { timeout: '1s' })], {
    work: { a: handler.work },
  });
  expect(await records('10:00:01')).toEqual(['a timeout unknown']);
  const deploy = project.start(['hold', '--', 'echo', 'deployed'], { at: '10:00:30' });
  expect(String(await once(deploy.stderr, 'data'))).toContain('a is still running');
  handler.end();
  expect(await deploy).toMatchObject({ exitCode: 0, stdout: 'deployed' });
});
