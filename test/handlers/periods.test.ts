/** The headers of a call, and above all its period. test/model shows that periods tile time under any story. */
import { expect, test } from 'vitest';
import { policy, short, useStory } from '../runs/story.ts';
import { job } from '../support/project.ts';

const settle = (more, schedule = '0 18 * * *') => [job('settle', schedule, more)];
const periodOf = ({ period_start, period_end }) =>
  period_start && `${short(period_start)} to ${short(period_end)}`;

test('a call names its job, attempt, deadline and trace; a rerun keeps the period and the trace', async () => {
  const story = await useStory([{ ...job('정산', '0 18 * * *', { timeout: '90s' }), path: '/settle' }]);
  story.failOnly('settle');
  await story.tick('18:00');
  story.failOnly();
  const [record] = await story.json('--job 정산', '19:00');
  await story.run('--job 정산');

  const [first, second, extra] = story.api.requests.map(({ headers }) => headers);
  const trace = new RegExp(`^00-${record.run_id.replaceAll('-', '')}-[0-9a-f]{16}-01$`);
  expect(first).toMatchObject({
    'x-dispatch-job': '%EC%A0%95%EC%82%B0',
    'x-dispatch-attempt': '1',
    'x-dispatch-deadline': '2027-01-12T18:01:31+09:00',
    traceparent: expect.stringMatching(trace),
  });
  expect(second).toMatchObject({ 'x-dispatch-attempt': '2', traceparent: expect.stringMatching(trace) });
  expect(second.traceparent).not.toBe(first.traceparent);
  expect(extra['x-dispatch-attempt']).toBe('1');
  expect(story.periods()).toEqual(['01-11 18:00 to 18:00', '01-11 18:00 to 18:00', 'none']);
  expect(periodOf(record)).toBe('01-11 18:00 to 18:00');
});

test('Monday covers the weekend, and a missed or a paused day keeps its period for its backfill', async () => {
  const story = await useStory(settle());
  await story.tick('01-13 18:00');
  await story.run('pause settle --until 2027-01-15', '01-15 09:00');
  await story.tick('01-18 18:00');
  expect(await story.json('explain settle --at 2027-01-14').then(periodOf)).toBe(
    '01-13 18:00 to 01-14 18:00',
  );
  const { records } = await story.json('backfill settle --from 2027-01-14 --dry-run');
  await story.run('backfill settle --from 2027-01-14');

  expect(story.periods()).toEqual([
    '18:00 to 01-13 18:00',
    '01-15 18:00 to 01-18 18:00',
    '01-13 18:00 to 01-14 18:00',
    '01-14 18:00 to 01-15 18:00',
  ]);
  expect(records.map(periodOf)).toEqual(story.periods().slice(2));
});

test('a slot that moves ends its period at the earlier of its two times, and `next` foresees that', async () => {
  const early = job('early', '0 9 16 * *', policy({ roll: 'preceding' }));
  const story = await useStory([early, job('late', '0 9 16 * *')]);
  await story.tick('09:00');
  const foreseen = await story.json('next --count 2');
  await story.tick('01-15 09:00', '01-18 09:00', '02-16 09:00');

  expect(story.periods()).toEqual([
    '12-16 09:00 to 01-15 09:00',
    '12-16 09:00 to 01-16 09:00',
    '01-15 09:00 to 02-16 09:00',
    '01-16 09:00 to 02-16 09:00',
  ]);
  expect(foreseen.map(periodOf)).toEqual(story.periods());
});

test('after an edit of the schedule, the period starts where the last one ended', async () => {
  const story = await useStory(settle());
  await story.tick('18:00');
  story.edit(settle({}, '0 20 * * *'));
  await story.tick('19:00', '01-13 19:59');
  const [preview] = await story.json('--dry-run', '01-13 20:00');
  await story.tick('01-13 20:00');
  expect([periodOf(preview), story.periods()[1]]).toEqual(['18:00 to 01-13 20:00', '18:00 to 01-13 20:00']);
});

test('a closed slot that is called after all gets no time that another period has', async () => {
  const story = await useStory(settle());
  await story.tick('01-15 18:00', '01-18 18:00');
  story.edit(settle(policy({ mode: 'always' })));
  await story.run('backfill settle --from 2027-01-16 --to 2027-01-16 --again');
  expect(story.periods().slice(1)).toEqual(['01-15 18:00 to 01-18 18:00', '01-15 18:00 to 01-15 18:00']);
});

test('without every_slot, a period starts at the end of the last one that passed', async () => {
  const story = await useStory([job('sync', '0 * * * *')]);
  story.failOnly('sync');
  await story.tick('09:00');
  story.failOnly();
  await story.tick('10:00', '13:00');
  await story.run('backfill sync --from 2027-01-12T11:00 --to 2027-01-12T12:00');
  await story.tick('14:00');
  expect(story.periods()).toEqual([
    '08:00 to 09:00',
    '08:00 to 10:00',
    '10:00 to 13:00',
    '10:00 to 11:00',
    '11:00 to 12:00',
    '13:00 to 14:00',
  ]);
});

test('slots that a new offset moves back do not cover again what was sent', async () => {
  const daily = (more) => settle(policy({ mode: 'always', ...more }));
  const story = await useStory(daily());
  await story.tick('18:00');
  story.edit(daily({ roll: 'preceding', offset: -3 }));
  await story.tick('01-17 12:00');
  await story.run('backfill settle --from 2027-01-13 --to 2027-01-13');
  expect(story.periods().at(-1)).toBe('18:00 to 01-13 18:00');
});
