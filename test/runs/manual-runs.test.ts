/** `--job` is an attempt of the job's latest wanted slot, or else an extra run. */
import { describe, expect, test } from 'vitest';
import { stall } from '../support/fixtures.ts';
import { job } from '../support/project.ts';
import { runAll, useStory, when } from './story.ts';

const daily = (more) => [job('report', '0 9 * * *', more)];
const keysOf = ({ api }) => api.requests.map(({ headers }) => headers['idempotency-key']);

async function afterFailure(time = '09:00') {
  const story = await useStory(daily());
  story.failOnly('report');
  await story.tick(time);
  story.failOnly();
  return story;
}

describe('an attempt of a slot', () => {
  test('a slot is due and no tick has come: --job and the tick make one call', async () => {
    const story = await useStory(daily());
    await story.tick('08:59');
    const records = await story.json('--job report', '09:00');
    await story.tick('09:01');
    expect(story.calls()).toEqual(['report 09:00']);
    expect(records).toMatchObject([
      { trigger: 'manual', scheduled_at: '2027-01-12T09:00:00+09:00', state: 'passed' },
    ]);
  });

  test('the same holds for a job that no tick has read', async () => {
    const story = await useStory(daily());
    await story.run('--job report', '09:00');
    await story.project.tick(when('09:00', '50'));
    expect(story.calls()).toEqual(['report 09:00']);
  });

  test('a failed slot is sent with its own instant and key, and passes; history keeps the failure', async () => {
    const story = await afterFailure();
    const { code, stdout } = await story.run('--job report', '15:00');
    expect(story.calls()).toEqual(['report 09:00', 'report 09:00']);
    expect(new Set(keysOf(story)).size).toBe(1);
    expect([code, stdout]).toEqual([0, expect.stringContaining('09:00')]);
    expect(await story.json('history')).toMatchObject([
      { trigger: 'manual', outcome: 'PASS', state: 'passed' },
      { trigger: 'schedule', outcome: 'FAIL', http_status: 500 },
    ]);
    expect((await story.json('backfill report --from 2027-01-12')).left).toMatchObject([
      { reason: 'passed' },
    ]);
  });

  test('of three missed slots it takes the latest, and leaves the others to a backfill', async () => {
    const story = await useStory(daily());
    await story.tick('08:00', '01-14 12:00');
    await story.run('--job report');
    await story.run('backfill report --from 2027-01-12');
    expect(story.calls()).toEqual(['report 01-14 09:00', 'report 09:00', 'report 01-13 09:00']);
  });

  test('a slot that a pause skipped is taken after the pause', async () => {
    const story = await useStory(daily());
    await story.run('pause --until 2h', '08:00');
    await story.tick('09:00');
    await story.run('--job report', '11:00');
    expect(story.calls()).toEqual(['report 09:00']);
  });

  test("on Sunday it passes over the closed slots, and takes Friday's", async () => {
    const story = await afterFailure('01-15 09:00');
    await story.tick('01-17 09:00');
    await story.run('--job report --force');
    expect(story.calls()).toEqual(['report 01-15 09:00', 'report 01-15 09:00']);
  });

  test('it drops no slot of a run-all backlog', async () => {
    const story = await useStory([job('load', '0 * * * *', runAll('6h'))]);
    story.api.stop();
    await story.tick('10:00', '12:00');
    await story.api.restart();
    await story.run('--job load');
    await story.tick('12:01');
    expect(story.calls()).toEqual(['load 12:00', 'load 10:00', 'load 11:00']);
  });

  test('it is refused while the slot is running in the lane that the job has left', async () => {
    const story = await useStory(daily());
    const call = stall(story.api, 'report');
    const tick = story.tick('09:00');
    await call.reached();
    story.failOnly();
    story.edit(daily({ lane: 'other' }));
    const { code } = await story.run('--job report');
    call.release();
    await tick;
    expect(story.calls()).toEqual(['report 09:00']);
    expect(code).not.toBe(0);
  });
});

describe('an extra run', () => {
  test('after a PASS it has no slot and a key of its own, and its failure leaves the slot passed', async () => {
    const story = await useStory(daily());
    await story.tick('09:00');
    story.failOnly('report');
    expect((await story.run('--job report', '10:00')).code).toBe(1);
    expect(story.calls()).toEqual(['report 09:00', 'report extra']);
    expect(new Set(keysOf(story)).size).toBe(2);
    expect(await story.history('report')).toEqual(['extra failed http-status', '09:00 passed ok']);
  });

  test('an acknowledged failure stays failed', async () => {
    const story = await afterFailure();
    await story.run('ack report');
    await story.run('--job report', '10:00');
    expect(await story.history('report')).toEqual(['extra passed ok', '09:00 failed http-status']);
  });
});

describe('on a terminal', () => {
  const monthly = [job('payroll', '0 9 12 * *')];

  /** `script` of util-linux gives the command a terminal, and types the answer into it. */
  function runOnTerminal({ project }, name, time, answer) {
    const under = ['sh', '-c', 'script --quiet --return --command "$*" /dev/null', 'sh'];
    return project.run(['--job', name], { at: when(time), under, input: `${answer}\n` });
  }

  test.each([
    ['that has passed', '09:00', 'payroll extra'],
    ['that was missed', '20:00', 'payroll 09:00'],
  ])('a rare job with a slot %s is called only after a yes', async (_, lastTick, call) => {
    const story = await useStory(monthly);
    await story.tick('08:00', lastTick);
    story.api.requests.length = 0;

    const declined = await runOnTerminal(story, 'payroll', '21:00', 'n');
    expect(story.calls()).toEqual([]);
    expect(declined.code).not.toBe(0);
    const accepted = await runOnTerminal(story, 'payroll', '21:01', 'y');
    expect([accepted.code, story.calls()]).toEqual([0, [call]]);
  });

  test('a rare job within its window, and a daily job at any time, are called with no question', async () => {
    const story = await useStory([...monthly, ...daily()]);
    await story.tick('08:00');
    await runOnTerminal(story, 'payroll', '09:10', 'n');
    await runOnTerminal(story, 'report', '21:00', 'n');
    expect(story.calls()).toEqual(['payroll 09:00', 'report 09:00']);
  });

  test('without a terminal, a rare job is called with no question', async () => {
    const story = await useStory(monthly);
    await story.tick('09:00');
    expect((await story.run('--job payroll', '21:00')).code).toBe(0);
    expect(story.calls()).toEqual(['payroll 09:00', 'payroll extra']);
  });
});
