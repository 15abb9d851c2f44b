import { expect, test } from 'vitest';
import { tallyDeploys } from './deploys-tally.ts';

test('the tally of deploys sees each kind of fault', () => {
  const minutes = [0, 1].map((minute) => ({
    at: minute * 60_000,
    isPaused: true,
    isServed: true,
    offset: 0,
    healthy: ['one'],
    failures: minute,
  }));
  const requests = [
    ['steady', 0],
    ['steady', 0],
    ['paused', 0],
    ['edited', 60_000],
  ].map(([job, slot]) => ({ job, slot, at: slot }));
  expect(tallyDeploys(minutes, requests)).toEqual({
    slots: 3,
    repeated: 1,
    lost: 2,
    calledInPause: 1,
    offSchedule: 1,
    sentToDeadApi: 1,
  });
});
