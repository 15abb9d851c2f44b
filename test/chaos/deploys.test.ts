import { expect, test } from 'vitest';
import { deploys } from './deploys.ts';
import { judgeDeploys } from './deploys-tally.ts';

test('through rolling deploys and rollbacks no slot is repeated or lost, and no control is lifted', async () => {
  const { faults, ...counts } = await deploys(5);
  expect(counts).toMatchObject({ repeated: 0, lost: 0, lifted: 0, unasked: 0, spoilt: 0 });
  for (const fault of ['rollbacks', 'renames', 'dead APIs', 'hosts switched off'])
    expect(faults[fault]).toBeGreaterThan(0);
});

test('the tally of deploys sees each kind of fault', () => {
  const minutes = [0, 1].map((minute) => ({
    at: minute * 60_000,
    isPaused: true,
    isServed: true,
    offset: 0,
    sound: ['one'],
    failures: minute,
  }));
  const requests = [
    ['steady', 0],
    ['steady', 0],
    ['paused', 0],
    ['edited', 60_000],
  ].map(([job, slot]) => ({ job, slot, at: slot }));
  expect(judgeDeploys(minutes, requests)).toEqual({
    slots: 3,
    repeated: 1,
    lost: 2,
    lifted: 1,
    unasked: 1,
    spoilt: 1,
  });
});
