import { expect, test } from 'vitest';
import { setUp, stall, useApi, useDatabase } from '../support/fixtures.ts';
import { inTurn, setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, brief, job, serve } from '../support/project.ts';

const database = useDatabase();
const at = '2026-03-13 12:00:30';
const daysCalled = (api) =>
  api.requests.map(({ headers }) => Number(headers['x-dispatch-scheduled-at']?.slice(8, 10)));
const leftOf = ({ left }) => left.map(({ scheduled_at, reason }) => `${scheduled_at.slice(8, 10)} ${reason}`);
const historyOf = async (project) =>
  (await project.json('history'))
    .map(
      ({ scheduled_at, slots, trigger, reason }) =>
        `${scheduled_at?.slice(8, 10)} ${slots} ${trigger} ${reason}`,
    )
    .sort();
const problemsOf = async (project) => (await project.json('status', { at })).problems.map(({ code }) => code);

/** Monday the 9th has run, and Tuesday to Friday are missed. */
async function afterOutage(more = {}, variables = {}) {
  const { api, project } = await setUpInProcess([job('a', '0 9 * * *', { retries: 0, ...more })], variables);
  for (const time of ['2026-03-09 09:00:01', '2026-03-13 12:00:01']) await project.tick(time);
  const [first] = api.requests.splice(0);
  return { api, project, first, backfill: (words) => project.json(`backfill a ${words}`, { at }) };
}

test('status, explain and the alert name the command, which calls each missed slot once, as itself', async () => {
  const slack = await useApi();
  const { api, project } = await afterOutage({}, { DISPATCH_ALERT_URL: slack.url });
  const [{ command }] = (await project.json('status', { at })).problems;
  expect(command).toBe('dispatch backfill a --from 2026-03-10T09:00:00+09:00 --to 2026-03-13T09:00:00+09:00');
  expect(slack.requests.map(({ body }) => body).join()).toContain(command);
  expect((await project.json('explain a --at 2026-03-11', { at })).summary).toContain(
    'dispatch backfill a --from 2026-03-11T09:00:00+09:00 --to 2026-03-11T09:00:00+09:00',
  );

  const words = `${command.replace('dispatch ', '')} --note outage`;
  expect(brief((await project.json(`${words} --dry-run`, { at })).records)).toEqual(
    Array(4).fill('a RUN null'),
  );
  expect(await project.run(words, { at })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\[1\/4\].*\[4\/4\].*4 backfilled/s),
  });
  expect(await project.run(words, { at })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('and 3 more'),
  });

  expect(daysCalled(api)).toEqual([10, 11, 12, 13]);
  expect(new Set(api.requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(4);
  expect(api.requests[0].headers['x-dispatch-trigger']).toBe('backfill');
  expect(await problemsOf(project)).toEqual([]);
  expect(await project.json('audit')).toContainEqual(
    expect.objectContaining({ action: 'backfill', after: expect.objectContaining({ note: 'outage' }) }),
  );
});

test('a slot in the middle of a misfire leaves every slot with one record, and the job still missed', async () => {
  const { project, backfill } = await afterOutage();
  await backfill('--from 2026-03-11 --to 2026-03-11');

  expect(await historyOf(project)).toEqual([
    '09 1 schedule ok',
    '10 1 schedule misfire',
    '11 1 backfill ok',
    '13 2 schedule misfire',
  ]);
  const answers = await inTurn(
    [10, 11, 12],
    async (day) => (await project.json(`explain a --at 2026-03-${day}`, { at })).answer,
  );
  expect([answers, await problemsOf(project)]).toEqual([['no-tick', 'ran', 'no-tick'], ['job-missed']]);
});

test('it stops at the first failure, and goes on from there', async () => {
  const { api, project, backfill } = await afterOutage();
  api.handle = (_, response) => response.writeHead(api.requests.length === 2 ? 500 : 200).end();
  expect((await project.run('backfill a --from 2026-03-10', { at })).code).toBe(1);
  api.stop();
  expect((await backfill('--from 2026-03-10')).stopped).toMatchObject({ reason: 'failed', remaining: 1 });
  await api.restart();

  expect(leftOf(await backfill('--from 2026-03-10'))).toEqual(['10 passed', '11 may-have-run']);
  expect(daysCalled(api)).toEqual([10, 11, 12, 13]);
});

test('what ran, may have or has no record needs --again, and a closed day is never called', async () => {
  const { api, project, first, backfill } = await afterOutage();
  const range = '--from 2026-03-06 --to 2026-03-10';

  expect(leftOf(await backfill(range))).toEqual(['06 unvouched', '07 closed', '08 closed', '09 passed']);
  expect(leftOf(await backfill(`${range} --again`))).toEqual(['07 closed', '08 closed', '10 passed']);
  await backfill('--from 2026-03-10 --to 2026-03-10 --again');
  expect(daysCalled(api)).toEqual([10, 6, 9, 10]);
  expect(api.requests[2].headers['idempotency-key']).toBe(first.headers['idempotency-key']);
  expect((await historyOf(project)).filter((line) => line.startsWith('09'))).toEqual([
    '09 1 backfill ok',
    '09 1 schedule ok',
  ]);
});

test('a slot that ran does not read as undelivered after --again found the API down', async () => {
  const { api, backfill } = await afterOutage();
  api.stop();
  await backfill('--from 2026-03-09 --to 2026-03-09 --again');
  expect(leftOf(await backfill('--from 2026-03-09 --to 2026-03-09'))).toEqual(['09 passed']);
});

test('a slot that was already beyond the retention when it was found missed needs --again', async () => {
  const { api, project, backfill } = await afterOutage();
  project.setManifest({ history: { retention_days: 2 }, jobs: [job('a', '0 9 * * *')] });
  const { left } = await backfill('--from 2026-03-11 --to 2026-03-12');
  expect([left, daysCalled(api)]).toMatchObject([
    [{ detail: expect.stringContaining('retention_days') }],
    [12],
  ]);
});

test("an old slot neither cancels today's pending one nor announces a recovery", async () => {
  const slack = await useApi();
  const { api, project } = await afterOutage({}, { DISPATCH_ALERT_URL: slack.url });
  api.stop();
  await project.tick('2026-03-16 09:00:01');
  await api.restart();
  slack.requests.length = 0;
  await project.run('backfill a --from 2026-03-10 --to 2026-03-10', { at: '2026-03-16 09:00:30' });

  expect([daysCalled(api), slack.requests]).toEqual([[10], []]);
  expect(await project.tick('2026-03-16 09:01:01')).toEqual(['a PASS ok']);
});

test('the pending slot itself is backfilled once', async () => {
  const { api, project } = await setUpInProcess([job('a', '0 10 * * *', { retries: 0 })]);
  api.stop();
  await project.tick('10:00:01');
  await api.restart();
  await project.run('backfill a --from 1h', { at: '10:00:30' });
  expect([await project.tick('10:01:01'), await historyOf(project)]).toEqual([
    [],
    ['10 1 backfill ok', '10 1 schedule unreachable'],
  ]);
});

test('paused slots are backfilled, but not while a pause, a blackout or a switch is in force', async () => {
  const { api, project } = await setUpInProcess([job('a', '0 9 * * *')]);
  await project.run('pause', { at: '08:00' });
  await project.tick('09:00:01');
  const attempt = async () => (await project.run('backfill a --from 2026-03-10', { at: '12:00' })).code;

  expect(await attempt()).toBe(3);
  await project.run('resume', { at: '10:00' });
  await project.run('blackout add 2026-03-10T11:00..2026-03-10T13:00', { at: '10:00' });
  expect(await attempt()).toBe(3);
  await project.run('blackout remove 1', { at: '10:00' });
  project.setEnv({ DEV_CRON_ENABLED: false });
  expect([await attempt(), api.requests]).toEqual([3, []]);
  project.setEnv({ DEV_CRON_ENABLED: true });
  expect([await attempt(), daysCalled(api)]).toEqual([0, [10]]);
});

test('under the destructive flag manual, it backfills one slot at a time', async () => {
  const { api, backfill } = await afterOutage(
    { destructive: true },
    { DEV_CRON_DESTRUCTIVE_ENABLED: 'manual' },
  );
  expect((await backfill('--from 2026-03-09')).stopped).toMatchObject({
    reason: 'one-at-a-time',
    remaining: 4,
  });
  await backfill('--from 2026-03-09');
  expect(daysCalled(api)).toEqual([9, 10]);
});

test('slots that fall due together are backfilled by one call', async () => {
  const { api, project } = await setUpInProcess([
    job('a', '0 9 * * *', { schedule_policy: { roll: 'following' } }),
  ]);
  for (const time of ['2026-03-06 12:00:01', '2026-03-09 12:00:01']) await project.tick(time);
  await project.run('backfill a --from 2026-03-07 --to 2026-03-07', { at });
  expect([daysCalled(api), await historyOf(project)]).toEqual([
    [9],
    ['07 1 schedule merged', '08 1 schedule merged', '09 1 backfill ok'],
  ]);
});

test('a slot is left until the job that it depends on has been backfilled', async () => {
  const { api, project } = await setUpInProcess([
    job('a', '0 2 * * *'),
    job('b', '0 9 * * *', { after: ['a'] }),
  ]);
  for (const time of ['01:00:01', '12:00:01']) await project.tick(time);
  const backfill = (name) => project.json(`backfill ${name} --from 2026-03-10`, { at: '12:01' });

  expect(leftOf(await backfill('b'))).toEqual(['10 upstream']);
  for (const name of ['a', 'b']) await backfill(name);
  expect(api.jobs()).toEqual(['a', 'b']);
});

test('Ctrl-C records the call in flight, and a kill leaves it interrupted; neither repeats or loses a slot', async () => {
  const { api, project, backfill } = await afterOutage();
  for (const signal of ['SIGINT', 'SIGKILL']) {
    const call = stall(api, 'a');
    const child = project.start(['backfill', 'a', '--from', '2026-03-10'], { at });
    await call.reached();
    child.kill(signal);
    setTimeout(call.release, 300);
    await child;
    call.release();
  }
  await backfill('--from 2026-03-10');
  expect(daysCalled(api)).toEqual([10, 11, 12, 13]);
  expect((await historyOf(project)).slice(1, 3)).toEqual(['10 1 backfill ok', '11 1 backfill interrupted']);
});

test.each(['SQLite', 'MySQL'])(
  'on %s, two backfills and a tick share the lane, and double nothing',
  async (engine) => {
    const variables = engine === 'MySQL' ? { DISPATCH_STORE_URL: await database.create() } : {};
    const { api, project } = await setUp([job('a')], variables);
    for (const time of ['10:00:01', '10:31:01']) await project.tick(time);
    api.requests.length = 0;
    // The backfills cannot end before the tick has had the lane, unless they never give it up.
    const hasTicked = () => api.requests.some(({ headers }) => headers['x-dispatch-trigger'] === 'schedule');
    api.handle = (_, response) => setTimeout(() => response.end(), hasTicked() ? 0 : 700);

    const backfills = [1, 2].map(() =>
      project.run('backfill a --from 2026-03-10T10:01 --to 2026-03-10T10:30', { at: '10:32:00' }),
    );
    await expect.poll(() => api.requests.length).toBeGreaterThan(0);
    expect(await project.tick('10:32:01')).toEqual(['a PASS ok']);
    expect((await Promise.all(backfills)).map(({ code }) => code)).toEqual([0, 0]);

    const slots = api.requests.map(({ headers }) => headers['x-dispatch-scheduled-at']);
    expect([slots.length, new Set(slots).size]).toEqual([31, 31]);
    expect(slots.at(-1)).toContain('10:30');
  },
);

test.each([
  ['--from 2026-03-14', /--from: expected a time that has passed/],
  ['--from 2026-03-10 --to 2026-03-14', /--to: expected a time that has passed/],
  ['--from 2026-03-12 --to 2026-03-10', /--to: expected a time that is not before --from/],
  ['--from 2020-01-01 --again', /at most 10000 slots/],
])('%s is refused before any call', async (words, message) => {
  const { api, project } = await setUpInProcess([job('a')]);
  expect([await project.run(`backfill a ${words}`, { at }), api.requests]).toMatchObject([
    { code: 2, stderr: expect.stringMatching(message) },
    [],
  ]);
});

test('it is a route of the API', async () => {
  const { api, project } = await afterOutage({}, { DISPATCH_API_TOKEN: API_TOKEN });
  const { call } = await serve(project, { at });
  const post = (body) => call('POST', '/api/scheduler/jobs/a/backfill', body);

  expect(await post({ from: '2026-04-01' })).toMatchObject({
    status: 400,
    body: { error: { field: 'from' } },
  });
  expect((await post({ from: '2026-03-09', dry_run: true })).body.records).toHaveLength(4);
  expect(await post({ from: '2026-03-09', to: '2026-03-10' })).toMatchObject({
    status: 200,
    body: {
      records: [{ trigger: 'backfill', outcome: 'PASS' }],
      left: [{ reason: 'passed' }],
      stopped: null,
    },
  });
  expect(daysCalled(api)).toEqual([10]);
});
