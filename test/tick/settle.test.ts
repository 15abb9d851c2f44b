/** What a receipt does, when more has happened since the claim than that time has passed. */
import { expect, test } from 'vitest';
import { runBackfill } from '../../src/backfill/backfill.ts';
import { DeadlineError, NotSentError } from '../../src/http/exchange.ts';
import { readRunsFrom } from '../../src/store/tables/runs.ts';
import { timeOf } from '../support/planner.ts';
import { brief, job, seoul } from '../support/project.ts';
import { simulate } from '../support/simulation.ts';

const manifest = { guard: { path: '/_dispatch' }, defaults: { retries: 0 }, jobs: [job('a', '* * * * *')] };
const variables = { DEV_CRON_BASE_URL: 'http://127.0.0.1:3000' };
const ROUTES = [{ method: 'GET', path: '/a', destructive: false }];

/** Its calls end in `error`, and its guard gives this `receipt` for each, if any. */
function machineOf({ settings }, error, receipt = { state: 'none' }) {
  const reply = (body) => ({ status: 200, headers: {}, body: JSON.stringify({ receipts: 'r', ...body }) });
  async function exchange({ url: { pathname } }) {
    if (pathname === '/_dispatch') return reply({ version: 1, routes: ROUTES });
    if (receipt && pathname.includes('/receipts/')) return reply(receipt);
    throw error;
  }
  return { settings, exchange, reachesApi: () => true };
}

const [LOST, REFUSED] = [new DeadlineError('no reply'), new NotSentError('refused')];

const statesIn = async ({ sql }) =>
  (await readRunsFrom(sql, [{ jobId: 'a', from: 0 }]))
    .map(({ slot, state }) => `${timeOf(slot.at)} ${state}`)
    .sort();

test('a pending slot that a backfill took over, and never started, is pending again', () =>
  simulate({ manifest, variables }, async (world) => {
    await world.tick({ machine: machineOf(world, REFUSED) });
    const backfill = { name: 'a', from: seoul('10:00'), to: world.now, again: false, note: null };
    const work = (dispatcher) => runBackfill(dispatcher, backfill, async () => {});
    await world.tick({ machine: machineOf(world, LOST), work });
    expect(await statesIn(world)).toEqual(['10:00 unknown']);
    await world.tick({ machine: machineOf(world, REFUSED) });
    expect(await statesIn(world)).toEqual(['10:00 pending']);
  }));

test("a fast clock's slot that never started waits for its time", () =>
  simulate({ manifest, variables }, async (world) => {
    const tickAt = (time, ...api) =>
      Object.assign(world, { now: seoul(time) }).tick({ machine: machineOf(world, ...api) });
    await tickAt('10:00:01', REFUSED);
    await tickAt('10:10:01', LOST);
    await tickAt('10:01:01', REFUSED, null);
    await tickAt('10:01:02', REFUSED);
    await tickAt('10:02:01', REFUSED);
    expect(await statesIn(world)).toEqual(['10:00 missed', '10:09 missed', '10:10 pending']);
  }));

test('a call that is settled as passed after its job was renamed counts for the jobs that wait for it', () => {
  const chain = (name) => ({
    ...manifest,
    jobs: [
      job('a', '0 10 * * *', { name, id: 'a' }),
      job('b', '0 10 * * *', { after: [name], guarded: false }),
    ],
  });
  return simulate({ manifest: chain('a'), variables }, async (world) => {
    await world.tick({ machine: machineOf(world, LOST) });
    world.edit(chain('renamed'));
    const passed = { state: 'passed', http_status: 200, finished_at: new Date(world.now).toISOString() };
    const entries = await world.tick({ machine: machineOf(world, LOST, passed) });
    expect(brief(entries)).toEqual(['renamed PASS ok', 'b FAIL timeout']);
  });
});

test('a run that timed out says why it is in doubt, also when its retry is turned away', () => {
  const retried = { ...manifest, defaults: { retries: 1, idempotent: true } };
  return simulate({ manifest: retried, variables }, async (world) => {
    const machine = machineOf(world, LOST);
    const headers = { 'x-dispatch-guard': '1', 'x-dev-cron-result': 'already-running' };
    const busy = { status: 200, headers, body: '{"ok":true}' };
    const exchange = async (request) =>
      request.headers['x-dispatch-rerun'] ? busy : machine.exchange(request);
    expect((await world.tick({ machine: { ...machine, exchange } })).at(-1)).toMatchObject({
      state: 'unknown',
      reason: 'already-running',
      error: 'an earlier attempt may have run; no receipt has settled it',
    });
  });
});

test('a request that arrives after its day was closed has run, and its slot keeps the period that was sent', () =>
  simulate({ manifest, variables }, async (world) => {
    await world.tick({ machine: machineOf(world, LOST) });
    world.edit({ ...manifest, calendar: { holidays: [{ date: '2026-03-10' }] } });
    await world.tick({ machine: machineOf(world, LOST) });
    expect(await statesIn(world)).toEqual(['10:00 skipped']);

    const passed = { state: 'passed', http_status: 200, finished_at: new Date(world.now).toISOString() };
    await world.tick({ machine: machineOf(world, LOST, passed) });
    expect(await readRunsFrom(world.sql, [{ jobId: 'a', from: 0 }])).toMatchObject([
      { state: 'passed', isWanted: true, period: { start: seoul('09:59'), end: seoul('10:00') } },
    ]);
  }));
