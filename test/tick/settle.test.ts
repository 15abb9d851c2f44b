/** What a receipt does, when more has happened since the claim than that time has passed. */
import { expect, test } from 'vitest';
import { runBackfill } from '../../src/backfill/backfill.ts';
import { DeadlineError, NotSentError } from '../../src/http/exchange.ts';
import { job, seoul } from '../support/project.ts';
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

async function missedIn({ sql }) {
  return (await sql.all('SELECT slot FROM dispatch_missed ORDER BY slot')).map(({ slot }) => slot);
}

test('an owed slot that a backfill took over, and never started, is missed', () =>
  simulate({ manifest, variables }, async (world) => {
    await world.tick({ machine: machineOf(world, REFUSED) });
    const backfill = { name: 'a', from: seoul('10:00'), to: world.now, again: false, note: null };
    const work = (dispatcher) => runBackfill(dispatcher, backfill, async () => {});
    await world.tick({ machine: machineOf(world, LOST), work });
    await world.tick({ machine: machineOf(world, REFUSED) });
    expect(await missedIn(world)).toEqual([seoul('10:00')]);
  }));

test("a fast clock's slot that never started is missed, and does not become a second owed one", () =>
  simulate({ manifest, variables }, async (world) => {
    const tickAt = (time, ...api) =>
      Object.assign(world, { now: seoul(time) }).tick({ machine: machineOf(world, ...api) });
    await tickAt('10:00:01', REFUSED);
    await tickAt('10:10:01', LOST);
    await tickAt('10:01:01', REFUSED, null);
    await tickAt('10:01:02', REFUSED);
    await tickAt('10:02:01', REFUSED);
    expect(await missedIn(world)).toEqual(['10:00', '10:01', '10:10'].map(seoul));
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
    await world.tick({ machine: machineOf(world, LOST, passed) });
    expect(await world.sql.all('SELECT slot FROM dispatch_passings')).toEqual([{ slot: seoul('10:00') }]);
  });
});
