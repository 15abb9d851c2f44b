/** The short form of `npm run chaos -- receipts`. */
import { expect, test } from 'vitest';
import { receipts } from './receipts.ts';
import { tallyReceipts } from './receipts-tally.ts';

const ZERO = {
  repeated: 0,
  unaccounted: 0,
  misreported: 0,
  unknown: 0,
  'wrongly missed or not': 0,
  overlaps: 0,
};

test('behind receipts, no handler starts twice and every record ends true', async () => {
  const counts = await receipts(60);
  expect(counts).toMatchObject(ZERO);
  expect(counts.reasons['settled by receipt']).toBeGreaterThan(0);
});

test('the tally sees each kind of fault', () => {
  const start = (slot, more) => ({ job: 'a', slot, pid: 1, outcome: 'ok', ...more });
  const reasons = ['ok', 'ok', 'unreachable', 'abandoned', 'timeout', 'misfire'];
  // 0 ran twice at once, 1 passed without running, 2 ran, 3 had a live worker, 5 is not missed and 6 has no record.
  const starts = [start(0, { started_at: 1, ended_at: 3 }), start(0, { started_at: 2 }), start(2), start(3)];
  const records = reasons.map((reason, slot) => ({ job: 'a', slot, slots: 1, reason }));
  const missed = [{ job: 'a', slot: 2, slots: 1 }];
  expect(
    tallyReceipts({
      jobs: [{ name: 'a' }],
      period: 1,
      from: 0,
      upTo: 6,
      starts,
      records,
      missed,
      killed: [],
    }),
  ).toEqual({
    slots: 7,
    repeated: 1,
    unaccounted: 1,
    misreported: 3,
    unknown: 1,
    'wrongly missed or not': 1,
    overlaps: 1,
  });
});
