import { expect, test } from 'vitest';
import { CRON_OVERLAP, nextWake } from '../../src/plan/wake.ts';
import { rulesOf, timeOf } from '../support/planner.ts';
import { job, seoul } from '../support/project.ts';

const [fast, slow] = [job('fast', '20s'), job('slow', '1m', { lane: 'other' })];

test.each([
  ['for the next sub-minute slot', { jobs: [fast], now: '10:00:01' }, '10:00:20'],
  ["for the slot at second 0, which comes before cron's tick", { jobs: [fast], now: '10:00:40' }, '10:01'],
  ['unless the next tick is punctual', { jobs: [fast], now: '10:00:40', overlap: 0 }, undefined],
  ['and for none after it', { jobs: [fast], now: '10:01' }, undefined],
  ['in every lane, while it stays anyway', { jobs: [fast, slow], lane: 'other', now: '10:00:01' }, '10:01'],
  ['not for minutely slots alone', { jobs: [slow], lane: 'other', now: '10:00:01' }, undefined],
  ['not for a disabled job', { jobs: [{ ...fast, enabled: false }], now: '10:00:01' }, undefined],
  ['not for paused slots', { jobs: [fast], now: '10:00:01', pause: ['09:00'] }, undefined],
  [
    'unless the pause ends in time',
    { jobs: [fast], now: '10:00:01', pause: ['09:00', '10:00:30'] },
    '10:00:20',
  ],
  ['not on a clock that was set back', { jobs: [fast], now: '09:59:50' }, undefined],
])(
  'the tick of 10:00 stays %s',
  (_, { jobs, lane = 'main', now, pause, overlap = CRON_OVERLAP }, expected) => {
    const wake = nextWake(lane, rulesOf(jobs, now, { pause }), seoul('10:00:01'), seoul(now), overlap);
    expect(wake && timeOf(wake)).toBe(expected);
  },
);
