import { describe, expect, test } from 'vitest';
import { API_TOKEN, job, serve } from '../support/project.ts';
import { policy, useStory, when } from './story.ts';

const report = (more) => job('report', '0 9 * * *', more);
const MISSED = ['report 09:00', 'report 01-13 09:00', 'report 01-14 09:00'];

/** No tick comes from Tuesday morning until Thursday noon. */
async function afterOutage(manifest = [report()], variables = {}) {
  const story = await useStory(manifest, variables);
  await story.tick('08:00', '01-14 12:00');
  return story;
}

/** Runs a command that the product has printed, as it stands. */
function type(story, command) {
  return story.run(command.replace(/^dispatch /, ''));
}

async function commandOfStatus(story) {
  const { problems } = await story.json('status');
  return problems.find(({ code }) => code === 'job-missed').command;
}

test.each([
  ['is marked destructive', [report({ destructive: true })]],
  ['is removed', [job('other', '0 0 1 1 *')]],
])('it stops calling once its job %s', async (_, edited) => {
  const story = await afterOutage();
  story.api.handle = (_, response) => {
    story.edit(edited);
    response.end();
  };
  const { code } = await story.run('backfill report --from 2027-01-12');
  expect(story.calls()).toEqual(['report 09:00']);
  expect(code).not.toBe(0);
});

test('it follows a path that is edited between two calls, and its requests say backfill', async () => {
  const story = await afterOutage();
  story.api.handle = (_, response) => {
    story.edit([report({ path: '/moved' })]);
    response.end();
  };
  await story.run('backfill report --from 2027-01-12');
  expect(story.api.jobs()).toEqual(['report', 'moved', 'moved']);
  expect(story.api.requests.map(({ headers }) => headers['x-dispatch-trigger'])).toEqual(
    Array(3).fill('backfill'),
  );
});

describe('the command that status prints', () => {
  test('finds the slots that an earlier schedule made', async () => {
    const story = await afterOutage();
    story.edit([job('report', '0 8 * * *')]);
    await story.tick('01-14 12:01');
    expect((await type(story, await commandOfStatus(story))).code).toBe(0);
    expect(story.calls()).toEqual(MISSED);
    expect(await story.problems()).toEqual([]);
  });

  test('has its ends in order for slots with a negative offset west of UTC, as the alert has', async () => {
    const story = await afterOutage({
      timezone: 'America/Los_Angeles',
      jobs: [report(policy({ roll: 'preceding', offset: -3 }))],
    });
    const command = await commandOfStatus(story);
    expect((await type(story, command)).code).toBe(0);
    expect(story.calls().length).toBeGreaterThan(1);
    expect(story.alerts()[0]).toContain(command);
    expect(await story.problems()).toEqual([]);
  });

  test('parses for a job named -x', async () => {
    const story = await afterOutage([report({ name: '-x' })]);
    expect((await type(story, await commandOfStatus(story))).code).toBe(0);
    expect(story.calls()).toEqual(MISSED);
  });
});

test('the command that status prints for a failure of a job named -x parses too', async () => {
  const story = await useStory([report({ name: '-x' })]);
  story.failOnly('report');
  await story.tick('09:00');
  const [{ command }] = (await story.json('status')).problems;
  story.failOnly();
  expect((await type(story, command)).code).toBe(0);
});

test('the missed count and the timeline follow a backfill', async () => {
  const story = await afterOutage([report()], { DISPATCH_API_TOKEN: API_TOKEN });
  const { get } = await serve(story.project, { at: when('01-14 12:05') });
  const isMissedOn = async (day) => {
    const { spans } = await get(`/api/timeline?date=2027-01-${day}`);
    return spans.some(({ kind }) => kind === 'missed');
  };
  expect(await isMissedOn(12)).toBe(true);

  await story.run('backfill report --from 2027-01-12 --to 2027-01-12');
  expect((await story.json('status')).problems).toMatchObject([
    { message: expect.stringMatching(/\b2 slots/), command: expect.stringContaining('--from 2027-01-13') },
  ]);
  expect([await isMissedOn(12), await isMissedOn(13)]).toEqual([false, true]);
});

test('when --again leaves a slot of a range, it prints the command that runs that slot', async () => {
  const story = await afterOutage();
  await story.run('backfill report --from 2027-01-12 --to 2027-01-12');
  const { stdout } = await story.run('backfill report --from 2027-01-12 --to 2027-01-13 --again');
  expect(story.calls()).toEqual(MISSED.slice(0, 2));

  expect(stdout).toContain('dispatch backfill');
  await type(story, /dispatch backfill [^`\n]*[^`\n.]/.exec(stdout)[0]);
  expect(story.calls().slice(2)).toEqual(['report 09:00']);
});
