import { expect, test } from 'vitest';
import { withStore } from '../../src/store/open.ts';
import { useProject } from '../support/fixtures.ts';
import { seoul, shipped } from '../support/project.ts';
import { settingsIn, simulateTick } from '../support/simulation.ts';

async function callsOfDay(manifest, date) {
  const settings = settingsIn(useProject(shipped(manifest)));
  const counts = {};
  const send = async ({ job }) => {
    counts[job.name] = (counts[job.name] ?? 0) + 1;
    return { outcome: 'PASS', reason: 'ok' };
  };
  await withStore(settings, 'write', async ({ sql }) => {
    for (let minute = 0; minute < 1440; minute++)
      await simulateTick(settings, sql, { now: seoul(`${date} 00:00:01`) + minute * 60_000 }, send);
  });
  return counts;
}

test('a day of the development manifest, a holiday at that, makes exactly the expected calls', async () => {
  expect(await callsOfDay('development', '2026-02-17')).toEqual({
    ...{ checkMatch: 1440, remindMatchCard: 1440 },
    ...{
      match2Day: 48,
      checkReview: 48,
      finishGroupMeetings: 48,
      checkMeetMember: 48,
      checkMatchCall: 48,
      sendAutoMatching: 48,
    },
    ...{ checkSignup: 2, matchToday: 1, checkMember: 1, checkDirectFinishMember: 1 },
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
  });
});
