/** Which slot of the other job a slot with `after` looks at. */
import { describe, expect, test } from 'vitest';
import { job } from '../support/project.ts';
import { policy, runAll, useStory } from './story.ts';

const afterExtract = { after: ['extract'] };

describe('extract at 23:00 and report at 09:00, both on workdays', () => {
  const jobs = [job('extract', '0 23 * * *'), job('report', '0 9 * * *', afterExtract)];

  test("Monday's report runs on Friday's extract", async () => {
    const story = await useStory(jobs);
    await story.tick('01-15 23:00', '01-17 23:00', '01-18 09:00');
    expect(story.calls()).toEqual(['extract 01-15 23:00', 'report 01-18 09:00']);
  });

  test("Monday's report waits if Friday's extract failed, until --job has made that slot pass", async () => {
    const story = await useStory(jobs);
    story.failOnly('extract');
    await story.tick('01-15 23:00', '01-18 09:00');
    story.failOnly();
    await story.run('--job extract', '01-18 09:10');
    await story.tick('01-18 09:11');
    expect(story.calls()).toEqual(['extract 01-15 23:00', 'extract 01-15 23:00', 'report 01-18 09:00']);
  });

  test('a weekend inside a pause is closed all the same', async () => {
    const story = await useStory(jobs);
    await story.tick('01-15 23:00');
    await story.run('pause extract --until 2027-01-18T08:00');
    await story.tick('01-17 23:00', '01-18 09:00');
    expect(story.calls()).toEqual(['extract 01-15 23:00', 'report 01-18 09:00']);
  });

  test('a manual PASS will do while extract has had no slot', async () => {
    const story = await useStory(jobs);
    await story.tick('09:00');
    await story.run('--job extract', '09:10');
    await story.tick('09:11');
    expect(story.calls()).toEqual(['extract extra', 'report 09:00']);
  });
});

describe('a daily report after a monthly extract', () => {
  const jobs = (schedule) => [
    job('extract', schedule, policy({ roll: 'none' })),
    job('report', '0 9 * * *', afterExtract),
  ];

  test('goes on when the extract has passed and gets a later hour', async () => {
    const story = await useStory(jobs('0 2 12 * *'));
    await story.tick('02:00');
    story.edit(jobs('0 5 12 * *'));
    await story.tick('03:00', '09:00', '01-13 09:00');
    expect(story.calls()).toEqual(['extract 02:00', 'report 09:00', 'report 01-13 09:00']);
  });

  test("does not run on last month's extract when this month's fell on a closed day", async () => {
    const story = await useStory(jobs('0 2 25 * *'));
    await story.tick('03-25 02:00', '04-23 09:00');
    expect(await story.tick('04-26 09:00')).toContain('report SKIP upstream');
    expect(story.calls()).toEqual(['extract 03-25 02:00', 'report 04-23 09:00']);
  });
});

describe('a payroll that rolls back from Sunday 25 April to Friday the 23rd', () => {
  const jobs = (roll) => [
    job('extract', '0 2 25 * *', policy({ roll })),
    job('payroll', '0 9 25 * *', { ...afterExtract, ...policy({ roll: 'preceding' }) }),
  ];
  const march = ['extract 03-25 02:00', 'payroll 03-25 09:00'];

  test.each(['none', 'following'])(
    "does not run on March's extract if that has roll %s: it is missed, and validate warns of it",
    async (roll) => {
      const story = await useStory(jobs(roll));
      await story.tick('03-25 02:00', '03-25 09:00');
      const validated = await story.run('validate --strict');
      await story.tick('04-23 09:00', '04-23 16:00');

      expect(story.calls()).toEqual(march);
      expect(await story.history('payroll')).toContain('04-25 09:00 missed upstream');
      expect(await story.problems()).toEqual(['job-missed payroll']);
      expect(validated.code).not.toBe(0);
      expect(validated.stdout).toMatch(/payroll.*extract|extract.*payroll/);
    },
  );

  test("runs on April's extract if that rolls back too, and validate has no warning", async () => {
    const story = await useStory(jobs('preceding'));
    await story.tick('03-25 02:00', '03-25 09:00', '04-23 02:00', '04-23 09:00');
    expect(story.calls()).toEqual([...march, 'extract 04-25 02:00', 'payroll 04-25 09:00']);
    expect((await story.run('validate --strict')).code).toBe(0);
  });
});

test('one --job extract releases the backfill of one report, not of three', async () => {
  const story = await useStory([job('extract', '0 2 * * *'), job('report', '0 9 * * *', afterExtract)]);
  await story.tick('01:00', '01-14 12:00');
  await story.run('--job extract');
  const { left } = await story.json('backfill report --from 2027-01-12', '01-14 12:01');
  expect(story.calls()).toEqual(['extract 01-14 02:00', 'report 01-14 09:00']);
  expect(left.map(({ reason }) => reason)).toEqual(['upstream', 'upstream']);
});

test('an extra run does not stand in for the slot that failed', async () => {
  const story = await useStory([job('extract', '0 2 * * *'), job('report', '0 9 * * *', afterExtract)]);
  story.failOnly('extract');
  await story.tick('02:00');
  story.failOnly();
  await story.run('ack extract');
  await story.run('--job extract', '03:00');
  await story.tick('09:00');
  expect(story.calls()).toEqual(['extract 02:00', 'extract extra']);
});

test('a slot that is closed by the slot that it waits for is not called, even with --again', async () => {
  const story = await useStory([
    job('extract', '0 2 * * *'),
    job('report', '0 9 * * *', { ...afterExtract, ...policy({ mode: 'always' }) }),
  ]);
  await story.tick('01-16 02:00', '01-16 09:00');
  const { left } = await story.json('backfill report --from 2027-01-16 --again');
  expect(story.calls()).toEqual([]);
  expect(left).toMatchObject([{ reason: 'closed' }]);
});

describe('under run-all', () => {
  const jobs = [job('extract', '0 * * * *'), job('load', '0 * * * *', { ...afterExtract, ...runAll('6h') })];

  test('a slot whose upstream failed holds up no later slot, and runs once that has passed', async () => {
    const story = await useStory(jobs);
    story.failOnly('extract');
    await story.tick('10:00');
    story.failOnly();
    await story.tick('11:00');
    expect(story.calls()).toEqual(['extract 10:00', 'extract 11:00', 'load 11:00']);

    await story.run('backfill extract --from 2027-01-12T10:00 --to 2027-01-12T10:00 --again');
    await story.tick('11:01');
    expect(story.calls().slice(3)).toEqual(['extract 10:00', 'load 10:00']);
  });

  test('a slot whose upstream was missed holds up no later slot, and is missed when its window closes', async () => {
    const story = await useStory(jobs);
    await story.tick('09:30', '11:00');
    expect(story.calls()).toEqual(['extract 11:00', 'load 11:00']);
    await story.tick('16:30');
    expect(await story.history('load')).toContain('10:00 missed upstream');
  });
});

test('after an edit, the awaited slot is the last that was due, and not one that had moved back', async () => {
  const report = job('report', '0 * * * *', afterExtract);
  const story = await useStory([
    job('extract', '0 9 * * *', policy({ roll: 'preceding', offset: -1 })),
    report,
  ]);
  await story.tick('09:00');
  story.edit([job('extract', '0 * * * *'), report]);
  story.failOnly('extract');
  await story.tick('10:00');
  expect(story.calls()).toEqual(['extract 01-13 09:00', 'report 09:00', 'extract 10:00']);
});

test('a slot that an edit has kept, and that is superseded, is not waited for', async () => {
  const extract = (timezone) => job('extract', '0 8 12 * *', policy({ timezone }));
  const report = job('report', '0 9 13 * *', {
    ...afterExtract,
    ...policy({ roll: 'preceding', offset: -1 }),
  });
  const story = await useStory([extract('Asia/Seoul'), report]);
  await story.tick('08:00');
  story.edit([extract('Europe/London'), report]);
  await story.tick('08:10');
  story.edit([extract('Asia/Seoul'), report]);
  await story.tick('08:20', '09:00');
  expect(story.calls()).toEqual(['extract 08:00', 'report 01-13 09:00']);
});
