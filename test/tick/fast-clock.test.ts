/** What a clock that ran ahead for a few ticks leaves behind. */
import { expect, test } from 'vitest';
import { runBackfill } from '../../src/backfill/backfill.ts';
import { pause, resume } from '../../src/controls/pauses.ts';
import { readProblems } from '../../src/store/tables/problems.ts';
import { readRunsOfSlots } from '../../src/store/tables/runs.ts';
import { timeOf } from '../support/planner.ts';
import { job, seoul } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const HOUR = 3_600_000;
const manifest = { defaults: { retries: 0 }, jobs: [job('a', '0 * * * *')] };

async function runsIn({ sql }) {
  const runs = await readRunsOfSlots(sql, 'a', 0, Number.MAX_SAFE_INTEGER);
  return runs.map(({ slot, state }) => `${timeOf(slot.at)} ${state}`);
}

async function tickAt(world, times, reply = REPLIES.up) {
  for (const time of times) await Object.assign(world, { now: seoul(time), reply }).tick();
}

test('a slot that was tried ahead of its time, and not delivered, is called when its time comes', () =>
  simulate({ manifest }, async (world) => {
    await tickAt(world, ['10:00:01']);
    await tickAt(world, ['13:00:01'], REPLIES.down);
    await tickAt(world, ['11:00:01', '12:00:01', '13:00:01']);
    expect(await runsIn(world)).toEqual(['10:00', '11:00', '12:00', '13:00'].map((time) => `${time} passed`));
  }));

test('one that the fast clock has overtaken too stays missed, and is a problem from its own time on', () =>
  simulate({ manifest }, async (world) => {
    const missedAt = async (time) => (await readProblems(world.sql, seoul(time))).get('a')?.missed?.to;
    await tickAt(world, ['10:00:01']);
    await tickAt(world, ['13:00:01', '14:00:01'], REPLIES.down);
    await tickAt(world, ['11:00:01', '12:00:01', '13:00:01']);
    expect([await missedAt('12:00:01'), await missedAt('13:00:01')]).toEqual([undefined, seoul('13:00')]);
  }));

test('a clock that returns to just before its leap calls no slot a second time', () =>
  simulate({ manifest: { jobs: [job('a', '20s')] }, from: '10:00:41' }, async (world) => {
    for (const skew of [0, 3 * HOUR, -20_000, 0]) await world.tick({ skew });
    const slots = world.calls.map(({ slot }) => slot);
    expect(slots).toContain(seoul('10:00:40'));
    expect(slots).toEqual([...new Set(slots)]);
  }));

test('a slot that moved back, and that a fast clock found too late, runs on its day with one record', () => {
  const saturdays = job('a', '0 9 * * sat', { schedule_policy: { roll: 'preceding' } });
  return simulate({ manifest: { jobs: [saturdays] } }, async (world) => {
    await tickAt(world, ['10:00:01', '2026-03-13 15:00:01', '10:02:01', '2026-03-13 09:00:01']);
    expect([await runsIn(world), world.calls.length]).toEqual([['2026-03-14 09:00 passed'], 1]);
  });
});

test('the slots of a run-all job that a fast clock found paused run when they come', () => {
  const ledger = job('a', '0 * * * *', { misfire: { policy: 'run-all', window: '6h' } });
  return simulate({ manifest: { jobs: [ledger] } }, async (world) => {
    await world.tick();
    await world.control(pause(null, null, null));
    await world.tick({ skew: 3 * HOUR });
    await world.control(resume(null));
    await world.tick({ skew: HOUR });
    expect(await runsIn(world)).toEqual(['10:00 passed', '11:00 passed']);
  });
});

test('a slot that a backfill tried under a fast clock stays missed', () =>
  simulate({ manifest }, async (world) => {
    await world.tick();
    await world.tick({ skew: 4 * HOUR });
    world.reply = REPLIES.down;
    const noon = { name: 'a', from: seoul('12:00'), to: seoul('12:00'), again: false, note: null };
    await world.tick({ skew: 4 * HOUR, work: (dispatcher) => runBackfill(dispatcher, noon, async () => {}) });
    await tickAt(world, ['10:30:01', '11:00:01', '12:00:01']);
    expect(await runsIn(world)).toEqual(['10:00 passed', '11:00 passed', '12:00 missed', '14:00 passed']);
  }));
