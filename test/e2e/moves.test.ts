import { expect, test } from 'vitest';
import { isRecord } from '../../src/record/events.ts';
import { inProcess } from '../support/in-process.ts';
import { API_TOKEN, brief, job, serve } from '../support/project.ts';
import { useWatched } from '../support/watched.ts';

const rolled = (roll, schedule = '0 9 25 * *', more = {}) =>
  job('a', schedule, { schedule_policy: { roll, ...more } });
const nine = (date) => `${date}T09:00:00+09:00`;
const withHolidays = (each, ...dates) => ({
  calendar: { holidays: dates.map((date) => ({ date })) },
  jobs: [each],
});
const served = (api) => api.requests.map(({ headers }) => headers['x-dispatch-scheduled-at'].slice(0, 10));

/** Its commands and ticks run in this process, and each tick gives its records as `job OUTCOME reason`. */
async function setUp(jobs, variables) {
  const watched = await useWatched(jobs, variables);
  const tick = async (at) => {
    const entries = [];
    await watched.tick(at, { show: (entry) => entries.push(entry) });
    return brief(entries.filter(isRecord));
  };
  return { ...watched, project: inProcess(watched.project), tick };
}

test('a payday that moves back is foreseen, runs once under its own slot, and is explained by either time', async () => {
  const { project, api, tick } = await setUp([rolled('preceding')], { DISPATCH_API_TOKEN: API_TOKEN });
  const [own, due] = [nine('2027-04-25'), nine('2027-04-23')];
  const before = { at: '2027-04-22 12:00' };
  await tick('2027-04-22 09:00:01');
  expect(await project.json('next --count 1', before)).toMatchObject([
    { scheduled_at: own, due_at: due, should_run: true },
  ]);
  expect((await project.run('next --count 1', before)).stdout).toMatch(
    /2027-04-23T09:00.* RUN .*moved from Sunday 25 April/,
  );
  expect((await project.run('list', before)).stdout).toMatch(
    /or else the workday before .*2027-04-23 09:00:00/,
  );
  expect((await project.run('resume a', before)).stdout).toContain(`Next run: a at ${due}.`);
  expect((await project.run('--dry-run --at 2027-04-23T09:00')).stdout).toBe(
    '2027-04-23 09:00:00  RUN  a  moved from Sunday 25 April, covers 2027-03-25 09:00:00 to 2027-04-23 09:00:00',
  );
  expect(await project.json('explain a --at 2027-04-23', before)).toMatchObject({
    answer: 'will-run',
    scheduled_at: own,
    due_at: due,
  });

  for (const at of ['2027-04-23 09:00:01', '2027-04-23 09:01:01', '2027-04-25 09:00:01']) await tick(at);
  expect(project.log()).toMatchObject([
    { outcome: 'PASS', scheduled_at: own, due_at: due, date: '2027-04-23' },
  ]);
  expect(served(api)).toEqual(['2027-04-25']);

  // The store outranks a manifest that no longer moves it.
  const after = { at: '2027-04-23 12:00' };
  const { get } = await serve(project, after);
  expect(await get('/api/scheduler/jobs')).toMatchObject([
    {
      schedule_policy: { roll: 'preceding', offset: 0, calendar: 'default' },
      last_result: { due_at: due },
      next_run: nine('2027-05-25'),
    },
  ]);
  const ran = {
    answer: 'ran',
    summary: expect.stringContaining('moved from Sunday 25 April to Friday 23 April'),
  };
  expect(await project.json('explain a', after)).toMatchObject(ran);
  project.setManifest([rolled('none')]);
  for (const date of ['2027-04-23', '2027-04-25'])
    expect(await project.json(`explain a --at ${date}`, after)).toMatchObject(ran);
  expect((await project.run('history', after)).stdout).toMatch(
    /2027-04-23 09:00:00 .*PASS .*moved from Sunday 25 April/,
  );
  expect(await tick('2027-04-25 09:01:01')).toEqual([]);
});

test("Friday 2025-10-03 rolls onto the next Friday's slot, and one call serves both", async () => {
  const { project, api, tick, problems } = await setUp([rolled('following', '0 9 * * fri')]);
  expect(await project.json('next --from 2025-10-01 --count 2')).toMatchObject([
    { scheduled_at: nine('2025-10-03'), due_at: nine('2025-10-10'), reason: 'merged' },
    { scheduled_at: nine('2025-10-10'), due_at: nine('2025-10-10'), should_run: true },
  ]);
  expect(await tick('2025-10-03 09:00:01')).toEqual([]);
  expect(await tick('2025-10-10 09:00:01')).toEqual(['a SKIP merged', 'a PASS ok']);
  expect([served(api), await problems('2025-10-10 09:00:30')]).toEqual([['2025-10-10'], []]);
});

test('a slot that moved forward is not overtaken by one that is not yet due', async () => {
  const { project, api, tick } = await setUp([rolled('following', '0 9 25,26 * *', { offset: 2 })]);
  for (const day of ['24', '25', '26', '27', '28']) await tick(`2027-05-${day} 09:00:01`);
  expect(served(api)).toEqual(['2027-05-25', '2027-05-26']);
  expect(project.log().map(({ date }) => date)).toEqual(['2027-05-27', '2027-05-28']);
});

test('a holiday that is declared late moves a slot into the past: it runs within its window, or is missed', async () => {
  for (const [time, record, codes] of [
    ['09:30', 'a PASS ok', []],
    ['15:30', 'a SKIP misfire', ['job-missed']],
  ]) {
    const { project, tick, problems } = await setUp([rolled('preceding')]);
    for (const at of ['2027-05-20 09:00:01', '2027-05-24 09:10:01']) await tick(at);
    project.setManifest(withHolidays(rolled('preceding'), '2027-05-25'));
    expect(await tick(`2027-05-24 ${time}:01`)).toEqual([record]);
    expect(await problems(`2027-05-24 ${time}:30`)).toEqual(codes);
  }
});

test('a holiday that is withdrawn does not run a slot again, and one moved onto a call that was made is merged', async () => {
  const daily = rolled('preceding', '0 9 * * *');
  const { project, api, tick } = await setUp([daily]);
  await tick('2027-05-24 09:00:01');
  project.setManifest(withHolidays(daily, '2027-05-25'));
  expect(await tick('2027-05-24 09:05:01')).toEqual(['a SKIP merged']);
  project.setManifest([daily]);
  expect([await tick('2027-05-25 09:00:01'), served(api)]).toEqual([[], ['2027-05-24']]);
});

test('a blackout counts at the due time, and stops a run without moving it', async () => {
  const during = async (start) => {
    const { tick } = await setUp([rolled('preceding', undefined, { blackout_ranges: [{ start }] })]);
    return tick('2027-04-23 09:00:01');
  };
  expect([await during('2027-04-23'), await during('2027-04-25')]).toEqual([
    ['a SKIP blackout'],
    ['a PASS ok'],
  ]);
});

test("a new job's slots are those due from its start, and a restarted job's do not vanish", async () => {
  const forward = await setUp([rolled('following')]);
  expect(await forward.tick('2027-04-26 09:00:01')).toEqual(['a PASS ok']);
  const back = await setUp([rolled('preceding')]);
  expect([await back.tick('2027-04-24 09:00:01'), await back.tick('2027-04-25 09:00:01')]).toEqual([[], []]);

  const { project, tick } = await setUp([rolled('preceding', '0 18 25 * *')]);
  await tick('2027-04-23 12:00:01');
  project.setManifest([rolled('preceding')]);
  expect(await tick('2027-04-23 12:01:01')).toEqual([]);
  expect(await tick('2027-04-23 18:00:01')).toEqual(['a PASS ok']);
});

test('a payday that no tick met before its schedule was edited is missed, although its own day is a Sunday', async () => {
  const { project, tick, problems } = await setUp([rolled('preceding')]);
  await tick('2027-04-22 09:00:01');
  project.setManifest([rolled('preceding', '0 9 20 * *')]);
  await tick('2027-04-26 09:00:01');
  expect(project.log()).toMatchObject([{ reason: 'misfire', due_at: nine('2027-04-23') }]);
  expect(await problems('2027-04-26 09:00:30')).toEqual(['job-missed']);
});

test('a move that rests on projected holidays says so, before and after', async () => {
  const { project, tick } = await setUp([rolled('following', '0 9 1 3 *')]);
  const before = { at: '2045-02-20 09:00' };
  for (const words of [
    'next --count 1',
    'list',
    'explain a --at 2045-03-02',
    '--dry-run --at 2045-03-02T09:00',
  ]) {
    expect((await project.run(words, before)).stdout, words).toMatch(/(2045-03-02|2 March).*projected/s);
  }
  await tick('2045-03-02 09:00:01');
  expect(await project.json('history')).toMatchObject([{ outcome: 'PASS', projected: true }]);
});
