/** A pause or a blackout skips the slots that fall due in it, and only delays those that were due before. */
import { expect, test } from 'vitest';
import { job } from '../support/project.ts';
import { runAll, useStory } from './story.ts';

/** The job `paused` is paused, and `blackedOut` is blacked out, from 12:30. No tick has come since 09:30. */
async function stoppedUntil(until, more) {
  const story = await useStory([job('paused', '0 * * * *', more), job('blackedOut', '0 * * * *', more)]);
  await story.tick('09:30');
  await story.run(`pause paused --until 2027-01-12T${until}`, '12:30');
  await story.run(`blackout add 2027-01-12T12:30..2027-01-12T${until} --job blackedOut`);
  return story;
}

const ofBoth = (...slots) => slots.flatMap((slot) => [`paused ${slot}`, `blackedOut ${slot}`]);

test.each([
  ['a run-all backlog', runAll('6h'), ['10:00', '11:00', '12:00']],
  ['a slot that was due before', {}, ['12:00']],
])('two minutes only delay %s', async (_, more, slots) => {
  const story = await stoppedUntil('12:32', more);
  await story.tick('12:31');
  expect(story.calls()).toEqual([]);
  await story.tick('12:32');
  expect(story.calls()).toEqual(ofBoth(...slots));
});

test("the slot that falls due in it is skipped, and the backlog's windows keep running", async () => {
  const story = await stoppedUntil('13:30', runAll('3h'));
  await story.tick('13:00', '13:30');
  expect(story.calls()).toEqual(ofBoth('11:00', '12:00'));
  expect(await story.history('paused')).toEqual(
    expect.arrayContaining(['13:00 skipped paused', '10:00 missed misfire']),
  );
});

test('a pending run whose window closes during a pause is missed', async () => {
  const story = await useStory([job('report', '0 9 * * *')]);
  story.api.stop();
  await story.tick('09:00');
  await story.api.restart();
  await story.run('pause report --until 2h', '09:10');
  await story.tick('10:30', '11:30');
  expect(story.calls()).toEqual([]);
  expect(await story.problems()).toContain('job-missed report');
});
