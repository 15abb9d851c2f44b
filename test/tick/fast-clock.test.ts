/** What a clock that ran ahead for a few ticks leaves behind. */
import { expect, test } from 'vitest';
import { runBackfill } from '../../src/backfill/backfill.ts';
import { pause, resume } from '../../src/controls/pauses.ts';
import { readLatestMissed } from '../../src/store/tables/missed.ts';
import { job, seoul } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const HOUR = 3_600_000;
const manifest = { defaults: { retries: 0 }, jobs: [job('a', '0 * * * *')] };

// Its claim stands, so it is never tried again.
test.each([
  ['it gives way to a slot of the true time', ['13:00:01']],
  ['the fast clock has overtaken it', ['13:00:01', '14:00:01']],
])('an owed slot of the future is missed when %s, and stands from its own time on', (_, fastTicks) =>
  simulate({ manifest }, async (world) => {
    const tickAt = (time, reply) => Object.assign(world, { now: seoul(time), reply }).tick();
    const missedAt = async (time) => (await readLatestMissed(world.sql, seoul(time))).get('a')?.slot.at;
    await tickAt('10:00:01', REPLIES.up);
    for (const time of fastTicks) await tickAt(time, REPLIES.down);
    for (const time of ['11:00:01', '12:00:01', '13:00:01']) await tickAt(time, REPLIES.up);

    expect([await missedAt('12:00:01'), await missedAt('13:00:01')]).toEqual([undefined, seoul('13:00')]);
  }),
);

test('a clock that returns to just before its leap judges no slot a second time', () =>
  simulate({ manifest: { jobs: [job('a', '20s')] }, from: '10:00:41' }, async (world) => {
    for (const skew of [0, 3 * HOUR, -20_000]) await world.tick({ skew });
    expect(await slotsIn(world)).toEqual([
      [seoul('10:00:20'), 2],
      [seoul('10:00:40'), 1],
      [seoul('13:00:40'), 1],
    ]);
  }));

test('a slot that moved back, and that a fast clock found too late, runs on its day with one record', () => {
  const saturdays = job('a', '0 9 * * sat', { schedule_policy: { roll: 'preceding' } });
  return simulate({ manifest: { jobs: [saturdays] } }, async (world) => {
    for (const time of ['10:00:01', '2026-03-13 15:00:01', '10:02:01', '2026-03-13 09:00:01'])
      await Object.assign(world, { now: seoul(time) }).tick();
    expect(await slotsIn(world)).toEqual([[seoul('2026-03-14 09:00'), 1]]);
    expect([world.calls.length, await readLatestMissed(world.sql, world.now)]).toEqual([1, new Map()]);
  });
});

test('the slots of a run-all job that a fast clock found paused are judged again', () => {
  const ledger = job('a', '0 * * * *', { misfire: { policy: 'run-all', window: '6h' } });
  return simulate({ manifest: { jobs: [ledger] } }, async (world) => {
    await world.tick();
    await world.control(pause(null, null, null));
    await world.tick({ skew: 3 * HOUR });
    await world.control(resume(null));
    await world.tick({ skew: HOUR });
    expect(await slotsIn(world)).toEqual(['10:00', '11:00'].map((time) => [seoul(time), 1]));
  });
});

test('a slot that a backfill claimed and did not deliver stays missed when its span is judged again', () =>
  simulate({ manifest }, async (world) => {
    await world.tick();
    await world.tick({ skew: 4 * HOUR });
    world.reply = REPLIES.down;
    const noon = { name: 'a', from: seoul('12:00'), to: seoul('12:00'), again: false, note: null };
    await world.tick({ skew: 4 * HOUR, work: (dispatcher) => runBackfill(dispatcher, noon, async () => {}) });
    world.reply = REPLIES.up;
    for (const time of ['10:30:01', '11:00:01', '12:00:01'])
      await Object.assign(world, { now: seoul(time) }).tick();

    const missed = await world.sql.all('SELECT slot, slots FROM dispatch_missed');
    expect(missed).toEqual([{ slot: seoul('12:00'), slots: 1 }]);
  }));

test('of two slots that clocks and a lost lock have left owed at once, each is missed', () =>
  simulate({ manifest }, async (world) => {
    const { sql } = world;
    const tickAt = (time, reply) => Object.assign(world, { now: seoul(time), reply }).tick();
    await tickAt('10:00:01', REPLIES.down);
    // Hidden from the next pass, as it is from one that read its state too early.
    await sql.run("UPDATE dispatch_pending SET state = 'hidden'");
    await tickAt('11:00:01', REPLIES.down);
    await sql.run("UPDATE dispatch_pending SET state = 'owed'");
    for (const time of ['12:00:01', '12:01:01']) await tickAt(time, REPLIES.up);

    const missed = await sql.all('SELECT slot FROM dispatch_missed ORDER BY slot');
    expect(missed.map(({ slot }) => slot)).toEqual(['10:00', '11:00'].map(seoul));
  }));

test('a pass that has lost its lock does not undo a leap that another has undone', () =>
  simulate({ manifest: { jobs: [job('a', '5 10 * * *', { misfire: { window: '5m' } })] } }, async (world) => {
    await world.tick();
    await world.tick({ skew: HOUR });
    world.now = seoul('10:05:01');
    const stalled = world.start();
    while (!stalled.entries.some(({ event }) => event === 'cursor-reset')) await stalled.advance(1);
    stalled.loseLocks();
    await world.start().advance();
    world.now = seoul('10:20:01');
    await stalled.advance();
    expect(await slotsIn(world)).toEqual([[seoul('10:05'), 1]]);
  }));

async function slotsIn({ sql }) {
  return (await sql.all('SELECT slot, slots FROM dispatch_runs ORDER BY slot')).map(Object.values);
}
