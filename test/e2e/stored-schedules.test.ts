/** Release 1.1.0 read a weekday number beside `?` as Quartz does, and stored that text. */
import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { BIN, job } from '../support/project.ts';
import { buildRelease } from '../support/release.ts';

/** The ticks are on a Tuesday, which is Quartz's 3. */
const jobsOn = (tuesday, workdays) => [
  job('ranBefore', `0 0 9 ? * ${workdays}`),
  job('dueBetween', `0 5 9 ? * ${tuesday}`),
  job('twiceADay', `0 0,5 9 ? * ${tuesday}`),
  job('dueAfter', `0 20 9 ? * ${tuesday}`),
];

test('the upgrade to day names doubles no run and loses none', async () => {
  const { api, project } = await setUp(jobsOn('3', '2-6'));
  project.bin = `${await buildRelease('1.1.0')}/bin/dispatch`;
  await project.tick('09:00:01');
  project.bin = BIN;
  expect(await project.run('--once', { at: '09:01:01' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('as in Quartz, write "0 0 9 ? * MON-FRI"'),
  });

  project.setManifest(jobsOn('TUE', 'MON-FRI'));
  const { jobs } = await project.json('diff', { at: '09:02:00' });
  expect(jobs).toMatchObject(Array(4).fill({ keys: ['schedule'], gained: [], lost: [] }));
  await project.tick('09:10:01');
  await project.tick('09:20:01');
  expect(api.jobs()).toEqual(['ranBefore', 'twiceADay', 'dueBetween', 'twiceADay', 'dueAfter']);
  expect((await project.json('status', { at: '09:20:30' })).problems).toEqual([]);
});
