import { expect, test } from 'vitest';
import { shipped } from '../support/project.ts';
import { simulate } from '../support/simulation.ts';

/** Ticks every minute for `minutes`, and then every ten. Only the jobs of every minute have other slots. */
function callsOfDay(name, date, minutes = 0) {
  return simulate({ manifest: shipped(name), from: `${date} 00:00:01` }, async (world) => {
    const start = world.now;
    for (let minute = 0; minute < 1440; minute += minute < minutes ? 1 : 10) {
      world.now = start + minute * 60_000;
      await world.tick();
    }
    const counts = {};
    for (const { job } of world.calls) counts[job] = (counts[job] ?? 0) + 1;
    return counts;
  });
}

test('a day of the development manifest, a holiday at that, makes exactly the expected calls', async () => {
  const ticks = 60 + 23 * 6;
  expect(await callsOfDay('development', '2026-02-17', 60)).toEqual({
    checkMatch: ticks,
    remindMatchCard: ticks,
    match2Day: 48,
    checkReview: 48,
    finishGroupMeetings: 48,
    checkMeetMember: 48,
    checkMatchCall: 48,
    sendAutoMatching: 48,
    checkSignup: 2,
    matchToday: 1,
    checkMember: 1,
    checkDirectFinishMember: 1,
  });
});

test.each(['2026-02-16', '2026-02-17', '2026-02-18', '2026-12-29', '2027-01-04'])(
  'the office calls nothing on %s',
  async (date) => {
    expect(await callsOfDay('office', date)).toEqual({});
  },
);

test('the office works on an ordinary Friday', async () => {
  expect(await callsOfDay('office', '2026-02-20')).toEqual({
    morningBriefing: 1,
    approvalReminder: 2,
    timesheetReminder: 1,
    weeklyReport: 1,
    shiftPlan: 1,
  });
});
