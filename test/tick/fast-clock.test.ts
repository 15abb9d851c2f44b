/** A slot that a fast clock claimed and did not deliver is never tried again, so it must count as missed. */
import { expect, test } from 'vitest';
import { readLatestMissed } from '../../src/store/tables/missed.ts';
import { job, seoul } from '../support/project.ts';
import { REPLIES, simulate } from '../support/simulation.ts';

const manifest = { defaults: { retries: 0 }, jobs: [job('a', '0 * * * *')] };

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
