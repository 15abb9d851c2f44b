/** The two quickest scenarios of `npm run chaos` in short, and the tallies that all of them use. */
import { expect, test } from 'vitest';
import { tallyAlerts } from './alerts-tally.ts';
import { fullDisk, kills } from './scenarios.ts';
import { tally } from './tally.ts';

test.each([
  ['12 SIGKILLs', () => kills(12), ['interrupted']],
  ['a full disk', () => fullDisk(4), ['interrupted']],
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
  const record = (slot, state, slots = 1) => ({
    run_id: slot,
    job_name: 'a',
    scheduled_at: new Date(slot).toISOString(),
    state,
    slots,
  });
  const requests = [0, 0, 3].map((slot) => ({ job: 'a', slot }));
  const records = [record(0, 'passed'), record(3, 'missed', 2), record(2, 'skipped'), record(4, 'passed')];
  // Slot 0 came twice, 1 has no record and 2 has two, 3 came though skipped, and 4 passed without coming.
  expect(tally({ periods: { a: 1 }, from: 0, upTo: 4, requests, records })).toEqual({
    slots: 5,
    repeated: 1,
    unaccounted: 2,
    misreported: 2,
  });
});

test('the tally of alerts sees a slot that was not counted, and a crash that was not alerted', () => {
  const notAlertedBy = (...texts) =>
    tallyAlerts({
      slots: { a: [1, 2, 3, 4] },
      requests: [{ job: 'a', slot: 1 }],
      inDoubt: [{ job: 'a', slot: 4 }],
      heard: texts.map((text) => ({ at: 5, text })),
    }).notAlerted;
  expect(notAlertedBy('a was missed: misfire (2 slots, since then)', 'a is failing: interrupted')).toBe(0);
  expect(
    notAlertedBy('Each of 3 jobs was missed: misfire. They are b (9 slots), a, c.', 'b is failing'),
  ).toBe(2);
});
