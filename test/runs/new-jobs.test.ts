import { expect, test } from 'vitest';
import { stall } from '../support/fixtures.ts';
import { job } from '../support/project.ts';
import { policy, useStory, when } from './story.ts';

const slow = job('slow', '0 10 * * *', { timeout: '10m' });
const newJobs = (more) => [job('early', '1 10 * * *', more), job('late', '3 10 * * *', more)];

test.each([
  ['added', []],
  ['enabled', newJobs({ enabled: false })],
])(
  'a job that is %s while its lane is busy has its slots from the tick that first read it',
  async (_, before) => {
    const story = await useStory([slow, ...before]);
    const { project } = story;
    const call = stall(story.api, 'slow');
    project.setClock(when('10:00', '01'));
    const longTick = project.run('--once');
    await call.reached();

    story.edit([slow, ...newJobs()]);
    expect((await story.run('--once --wait 0s', '10:02')).code).toBe(75);
    project.setClock(when('10:05', '00'));
    call.release();
    await longTick;
    await story.tick('10:05');

    expect(story.calls()).toEqual(['slow 10:00', 'late 10:03']);
    expect(await story.history('early')).toEqual([]);
  },
);

test('a job that is added and then edited, all while its lane is busy, keeps the slot that it had', async () => {
  const story = await useStory([slow]);
  const call = stall(story.api, 'slow');
  const longTick = story.tick('10:00');
  await call.reached();
  story.edit([slow, job('report', '2 10 * * *')]);
  await story.run('--once --wait 0s', '10:01');
  story.edit([slow, job('report', '0 8 * * *')]);
  call.release();
  await longTick;
  await story.tick('10:05');
  expect(story.calls()).toEqual(['slow 10:00', 'report 10:02']);
});

test('a slot that an edit moves to before its job was added is missed, and is not called', async () => {
  const payroll = job('payroll', '0 9 13 * *');
  const story = await useStory([payroll]);
  await story.tick('10:00');
  // An older scheduler may have made the call of 09:00.
  story.edit({
    calendar: { holidays: [{ date: '2027-01-13' }] },
    jobs: [{ ...payroll, ...policy({ roll: 'preceding' }) }],
  });
  await story.tick('10:05', '01-13 09:00');

  expect(story.calls()).toEqual([]);
  expect(await story.history('payroll')).toEqual(['01-13 09:00 missed misfire']);
  expect(story.alerts()).toContainEqual(expect.stringContaining('payroll was missed'));
  await story.run('backfill payroll --from 2027-01-12');
  expect(story.calls()).toEqual(['payroll 01-13 09:00']);
});

test('a backfill knows when an edit was first read, though the lane was busy then', async () => {
  const story = await useStory([slow, job('sync', '1m')]);
  await story.tick('09:59');
  const call = stall(story.api, 'slow');
  const longTick = story.tick('10:00');
  await call.reached();
  story.edit([slow, job('sync', '0 12 * * *')]);
  await story.run('--once --wait 0s', '10:01');

  const { stdout } = await story.run('backfill sync --from 2027-01-12T10:02 --dry-run', '10:05');
  call.release();
  await longTick;
  expect(stdout).not.toContain('10:03');
  expect(stdout).toMatch(/no slot/);
});
