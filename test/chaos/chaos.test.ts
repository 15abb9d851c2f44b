/** The short form of `npm run chaos`. */
import { expect, test } from 'vitest';
import { fullDisk, kills, restarts, stampede, threeHosts } from './scenarios.ts';
import { tally } from './tally.ts';

test.each([
  ['60 SIGKILLs', () => kills(60), ['interrupted']],
  ['30 ticks started together', () => stampede(1), []],
  ['an API that restarts', () => restarts(8), ['connection-lost']],
  ['a full disk', () => fullDisk(10), ['interrupted']],
  ['three hosts on a failing database', () => threeHosts(12), ['interrupted']],
])('under %s, no slot is repeated, lost or misreported', async (_, play, traces) => {
  const { repeated, unaccounted, misreported, overlaps = 0, reasons } = await play();
  expect({ repeated, unaccounted, misreported, overlaps }).toEqual({
    repeated: 0,
    unaccounted: 0,
    misreported: 0,
    overlaps: 0,
  });
  expect(Object.keys(reasons)).toEqual(expect.arrayContaining(['ok', ...traces]));
});

test('the tally sees each kind of fault', () => {
  const record = (slot, reason, slots = 1) => ({
    job_name: 'a',
    scheduled_at: new Date(slot).toISOString(),
    reason,
    slots,
  });
  const requests = [0, 0, 3].map((slot) => ({ job: 'a', slot }));
  const records = [record(0, 'ok'), record(3, 'misfire', 2), record(2, 'paused'), record(4, 'ok')];
  // Slot 0 came twice, 1 has no record and 2 has two, 3 came though skipped, and 4 passed without coming.
  expect(tally({ periods: { a: 1 }, from: 0, upTo: 4, requests, records })).toEqual({
    slots: 5,
    repeated: 1,
    unaccounted: 2,
    misreported: 2,
  });
});
