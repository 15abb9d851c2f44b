/** A site that ran release 1.1.0 meets today's defaults. */
import { expect, test } from 'vitest';
import { BIN, job } from '../support/project.ts';
import { buildRelease } from '../support/release.ts';
import { useStory } from './story.ts';

/** 1 January is a holiday, the 10th a Sunday, and the 13th a Wednesday. */
const JOBS = [
  job('opening', '0 9 1 * *'),
  job('invoices', '0 9 10 * *'),
  job('payroll', '0 9 25 * *'),
  job('weekly', '0 9 * * fri'),
  job('sunday', '0 3 * * sun'),
  job('settle', '0 9 * * *'),
  job('pausedOver', '0 9 5 * *'),
  job('wasLate', '0 7 11 * *'),
];

test('in mid-month it runs nothing extra and raises no old problem, and then keeps every run', async () => {
  const story = await useStory(JOBS);
  story.project.bin = `${await buildRelease('1.1.0')}/bin/dispatch`;
  await story.tick('01-01 08:00');
  story.failOnly('settle');
  await story.tick('01-04 09:00');
  story.failOnly();
  await story.run('pause --until 1h', '01-05 08:30');
  await story.tick('01-05 09:00', '01-08 09:00', '01-11 09:00');
  await story.run('ack wasLate');
  await story.tick('01-11 09:01');
  expect(await story.problems()).toEqual([]);
  const [calls, alerts] = [story.calls().length, story.alerts().length];

  story.project.bin = BIN;
  await story.tick('01-11 09:02', '01-11 09:03');
  expect(await story.problems()).toEqual([]);
  expect([story.calls().slice(calls), story.alerts().slice(alerts)]).toEqual([[], []]);

  await story.run('pause settle');
  await story.tick('01-15 09:00', '01-17 03:00');
  expect(story.calls().slice(calls)).toEqual(['weekly 01-15 09:00', 'sunday 01-17 03:00']);
  expect(await story.problems()).toEqual([]);
});
