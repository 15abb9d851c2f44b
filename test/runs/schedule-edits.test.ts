/** A job that fires at most daily has one run in each of its days, weeks or months, whatever is edited. */
import { describe, expect, test } from 'vitest';
import { job } from '../support/project.ts';
import { policy, short, useStory } from './story.ts';

const report = (schedule, more) => [job('report', schedule, more)];
const payroll = (day, roll = 'preceding') => [job('payroll', `0 9 ${day} * *`, policy({ roll }))];

/** A tick at each time. Before it, each job gets the next of its schedules, as long as it has one. */
async function throughEdits(times, schedulesByName) {
  const story = await useStory([]);
  for (const [step, time] of times.entries()) {
    story.edit(
      Object.entries(schedulesByName).map(([name, schedules]) =>
        job(name, schedules[step] ?? schedules.at(-1)),
      ),
    );
    await story.tick(time);
  }
  return story;
}

/** The coming slots, as `slot RUN` or `slot reason`. */
async function coming(story, time) {
  const slots = await story.json('next --count 2', time);
  return slots.map((slot) => `${short(slot.scheduled_at)} ${slot.should_run ? 'RUN' : slot.reason}`);
}

async function gainedAndLost(story) {
  const [{ gained, lost }] = (await story.json('diff --days 2')).jobs;
  return { gained: gained.map(short), lost: lost.map(short) };
}

describe('a day that holds a past slot', () => {
  test('09:00 has run and becomes 10:00: the new slot is superseded, as next and diff foretell', async () => {
    const story = await useStory(report('0 9 * * *'));
    await story.tick('09:00');
    story.edit(report('0 10 * * *'));
    const beforeTick = await coming(story, '09:29');
    const difference = await gainedAndLost(story);
    await story.tick('09:30');
    const afterTick = await coming(story);
    await story.tick('10:00', '01-13 10:00');

    expect(story.calls()).toEqual(['report 09:00', 'report 01-13 10:00']);
    expect(await story.history('report')).toEqual([
      '01-13 10:00 passed ok',
      '10:00 skipped superseded',
      '09:00 passed ok',
    ]);
    expect(beforeTick).toEqual(['10:00 superseded', '01-13 10:00 RUN']);
    expect(afterTick).toEqual(beforeTick);
    expect(difference).toEqual({ gained: ['01-13 10:00'], lost: ['01-13 09:00', '01-14 09:00'] });
    expect(story.alerts()).toEqual([]);
  });

  test('a failed run stays failed, a pending one is delivered, and one that no tick had met runs late', async () => {
    const jobs = (hour) => [
      job('failed', `0 ${hour} * * *`),
      job('pending', `5 ${hour} * * *`),
      job('unmet', `10 ${hour} * * *`),
    ];
    const story = await useStory(jobs(9));
    story.failOnly('failed');
    await story.tick('09:00');
    story.api.stop();
    await story.tick('09:05');
    await story.api.restart();
    story.edit(jobs(10));
    await story.tick('09:30', '10:10');
    await story.run('backfill failed --from 2027-01-12T10:00 --again');
    expect(story.calls()).toEqual(['failed 09:00', 'pending 09:05', 'unmet 09:10']);
    expect(await story.problems()).toEqual(['job-failed failed']);
  });

  test('further edits on that day give no second run', async () => {
    const story = await useStory(report('0 9 * * *'));
    await story.tick('09:00');
    for (const hour of [10, 11]) {
      story.edit(report(`0 ${hour} * * *`));
      await story.tick(`${hour}:00`);
    }
    expect(story.calls()).toEqual(['report 09:00']);
  });
});

describe('a day whose slot is still ahead', () => {
  test('11:00 becomes 08:00 at 09:30: the old slot stays, as next and diff foretell', async () => {
    const story = await useStory(report('0 11 * * *'));
    await story.tick('09:00');
    story.edit(report('0 8 * * *'));
    const beforeTick = await coming(story, '09:29');
    const difference = await gainedAndLost(story);
    await story.tick('09:30');
    const afterTick = await coming(story);
    await story.tick('11:00', '01-13 08:00', '01-13 11:00');

    expect(story.calls()).toEqual(['report 11:00', 'report 01-13 08:00']);
    expect(beforeTick).toEqual(['11:00 RUN', '01-13 08:00 RUN']);
    expect(afterTick).toEqual(beforeTick);
    expect(difference).toEqual({ gained: ['01-13 08:00', '01-14 08:00'], lost: ['01-13 11:00'] });
  });

  test('it is replaced by a slot that is ahead, goes if the new schedule has none, and otherwise stays', async () => {
    const story = await throughEdits(['09:00', '09:30', '09:31'], {
      replaced: ['0 11 * * *', '0 12 * * *'],
      gone: ['0 11 * * *', '0 11 * * wed-fri'],
      staysTwice: ['0 11 * * *', '0 8 * * *', '0 7 * * *'],
      staysAndIsReplaced: ['0 11 * * *', '0 8 * * *', '0 12 * * *'],
    });
    await story.tick('11:00', '12:00');
    expect(story.calls()).toEqual(['staysTwice 11:00', 'replaced 12:00', 'staysAndIsReplaced 12:00']);
    expect(story.alerts()).toEqual([]);
  });

  test('an old slot that stayed is missed if no tick comes for it', async () => {
    const story = await useStory(report('0 11 * * *'));
    await story.tick('09:00');
    story.edit(report('0 8 * * *'));
    await story.tick('09:30', '15:00');
    expect(await story.problems()).toEqual(['job-missed report']);
    await story.run('backfill report --from 2027-01-12');
    expect(story.calls()).toEqual(['report 11:00']);
  });
});

test('on a day that holds no slot of the job, the new slot runs only if it is ahead', async () => {
  const story = await throughEdits(['09:10', '09:30'], {
    ahead: ['0 9 * * wed-fri', '0 10 * * *'],
    past: ['0 9 * * wed-fri', '20 9 * * *'],
    addedAfterItsSlot: ['0 8 * * *', '0 10 * * *'],
  });
  await story.tick('10:00');
  expect(story.calls()).toEqual(['ahead 10:00', 'addedAfterItsSlot 10:00']);
  expect(story.alerts()).toEqual([]);
});

describe('a monthly job', () => {
  test('payroll has run on the 25th and moves to the 28th: it is paid once, and the edit is alerted once', async () => {
    const story = await useStory(payroll(25));
    await story.tick('01-25 09:00');
    story.edit(payroll(28));
    await story.tick('01-25 09:01');
    const alerts = story.alerts();
    await story.tick('01-25 09:02', '01-28 09:00', '02-26 09:00');

    expect(story.calls()).toEqual(['payroll 01-25 09:00', 'payroll 02-28 09:00']);
    expect(alerts).toEqual([expect.stringContaining('payroll')]);
    expect(story.alerts()).toEqual(alerts);
  });

  test('payroll moves from the 28th to the 25th on the 26th: it is paid on the 28th', async () => {
    const story = await useStory(payroll(28));
    await story.tick('01-26 09:00');
    story.edit(payroll(25));
    await story.tick('01-26 09:01', '01-28 09:00', '02-25 09:00', '02-26 09:00');
    expect(story.calls()).toEqual(['payroll 01-28 09:00', 'payroll 02-25 09:00']);
  });

  test('the old slot stays although the job is disabled for a minute before it', async () => {
    const story = await useStory(payroll(28));
    await story.tick('01-26 09:00');
    story.edit(payroll(25));
    await story.tick('01-26 09:01');
    story.edit([{ ...payroll(25)[0], enabled: false }]);
    await story.tick('01-26 09:02');
    story.edit(payroll(25));
    await story.tick('01-26 09:03', '01-28 09:00');
    expect(story.calls()).toEqual(['payroll 01-28 09:00']);
  });

  test('the slot of 1 May, which rolled back to April and has run, is the run of May', async () => {
    const story = await useStory(payroll(1));
    await story.tick('04-30 09:00');
    story.edit(payroll(10));
    await story.tick('04-30 10:00', '05-10 09:00', '06-10 09:00');
    expect(story.calls()).toEqual(['payroll 05-01 09:00', 'payroll 06-10 09:00']);
  });

  test('a slot on a closed day counts for nothing', async () => {
    const story = await useStory(payroll(23, 'none'));
    await story.tick('01-23 09:00');
    story.edit(payroll(28, 'none'));
    await story.tick('01-25 09:00', '01-28 09:00');
    expect(story.calls()).toEqual(['payroll 01-28 09:00']);
  });
});

test('the shorter cadence counts, and a schedule that fires twice a day has none', async () => {
  const story = await throughEdits(['09:00', '09:30'], {
    weekly: ['0 9 * * tue', '0 9 * * wed'],
    monthlyToWeekly: ['0 9 12 * *', '0 9 * * wed'],
    monthlyToDaily: ['0 9 12 * *', '0 9 * * *'],
    dailyToMonthly: ['0 9 * * *', '0 9 13 * *'],
    toTwiceDaily: ['0 9 * * tue', '0 10,18 * * tue'],
    fromTwiceDaily: ['0 9,18 * * tue', '0 10 * * tue'],
  });
  story.api.requests.length = 0;
  await story.tick('10:00', '01-13 09:00');
  expect(story.calls()).toEqual([
    'toTwiceDaily 10:00',
    'fromTwiceDaily 10:00',
    'monthlyToDaily 01-13 09:00',
    'dailyToMonthly 01-13 09:00',
  ]);
});

test('a week starts on Monday', async () => {
  const always = policy({ mode: 'always' });
  const story = await useStory(report('0 9 * * sun', always));
  await story.tick('01-17 09:00');
  story.edit(report('0 9 * * mon', always));
  await story.tick('01-18 09:00');
  expect(story.calls()).toEqual(['report 01-17 09:00', 'report 01-18 09:00']);
});

// 09:00 in Los Angeles is 02:00 of the next day in Seoul.
test.each([
  ['Asia/Seoul', 'America/Los_Angeles', ['09:00', '09:30', '01-13 02:00', '01-14 02:00']],
  ['America/Los_Angeles', 'Asia/Seoul', ['12:00', '12:01', '01-13 02:00', '01-13 09:00']],
])('a move from %s to %s gives each local date one run', async (before, after, [first, ...later]) => {
  const story = await useStory(report('0 9 * * *', policy({ timezone: before })));
  await story.tick(first);
  story.edit(report('0 9 * * *', policy({ timezone: after })));
  await story.tick(...later);
  expect(story.calls()).toEqual(['report 09:00', 'report 01-13 09:00']);
});

test('the audit trail does not say that an edit of two jobs, or a token, was for every job', async () => {
  const jobs = (schedule) => [job('a', schedule), job('b', schedule), job('c', '0 9 * * *')];
  const story = await useStory(jobs('0 9 * * *'));
  await story.tick('08:00');
  story.edit(jobs('0 10 * * *'));
  await story.tick('08:01');
  await story.run('token add minji');
  expect((await story.run('audit')).stdout).toMatch(
    /token-add +the API.*manifest +the manifest +a\.schedule/s,
  );
});

test('a week keeps its slot if the schedule is edited while a clock that had leapt ahead comes back', async () => {
  const story = await useStory([job('report', '0 9 * * fri')]);
  await story.tick('08:00', '01-15 23:00');
  story.edit([job('report', '0 9 * * mon')]);
  await story.tick('08:05', '01-15 09:00');
  expect(story.calls()).toEqual(['report 01-15 09:00']);
});
