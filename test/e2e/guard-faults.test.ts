/** The dispatcher against guards that are absent or wrong. */
import { describe, expect, test } from 'vitest';
import { inProcess, setUpInProcess } from '../support/in-process.ts';
import { job, seoul, TOKEN } from '../support/project.ts';
import { useWatched } from '../support/watched.ts';

const HOURLY = '0 * * * *';
const LIST = { version: 1, routes: [{ method: 'GET', path: '/a', destructive: false }], receipts: 'one' };
const NONE = { receipts: 'one', state: 'none' };
const json = (value) => (response) => response.end(JSON.stringify(value));
const hangUp = (response) => response.destroy();
const marked = (response) => response.setHeader('x-dispatch-guard', '1');
const passes = (response) => marked(response).end();
const refuses = (status, error_code) => (response) =>
  json({ ok: false, error: { error_code } })(marked(response).writeHead(status));

function endless(response) {
  const timer = setInterval(() => response.write(' '.repeat(1 << 20)), 1);
  response.on('close', () => clearInterval(timer));
}

/** A guard that says whatever the test puts into `says`. */
async function useScripted(jobs = [job('a', HOURLY)], variables = {}) {
  const watched = await useWatched({ guard: {}, jobs }, variables);
  const { api, project } = watched;
  inProcess(project);
  const says = { list: json(LIST), receipts: json(NONE), call: passes };
  api.handle = ({ url }, response) => says[url.split('/')[2] ?? 'list'](response);
  const asked = (kind) => api.requests.filter(({ url }) => url.includes(`/${kind}/`));
  const reasons = () => project.log().flatMap(({ reason }) => reason ?? []);
  return { ...watched, says, asked, reasons };
}

test.each([
  ['is a web page', (response) => response.end('<html>'), 'not a JSON object'],
  ['is null', json(null), 'its version is missing'],
  ['has another version', json({ version: 2 }), 'version 2, and this release reads version 1'],
  ['has a malformed route', json({ ...LIST, routes: [{ method: 'GET' }] }), 'routes.0.path is missing'],
  [
    'has an ID that no header can carry',
    json({ ...LIST, receipts: 'a\nb' }),
    'receipts is missing or malformed',
  ],
  ['is endless', endless, 'longer than'],
  ['is absent', (response) => response.writeHead(404).end(), 'guard.router() mounted'],
  ['refuses the token', (response) => response.writeHead(403).end(), 'refuses the token'],
])('while the list %s, jobs stay pending, and one alert says why', async (_, list, words) => {
  const { says, tick, asked, reasons } = await useScripted([
    job('a', HOURLY),
    job('b', HOURLY, { path: '/a' }),
  ]);
  says.list = list;
  const lines = await tick('10:00:01');
  expect([lines.length, asked('call')]).toEqual([1, []]);
  for (const part of [words, '2 jobs', 'dispatch verify'])
    expect(lines[0].replaceAll('\u200b', '')).toContain(part);
  says.list = json(LIST);
  await tick('10:01:01');
  expect(reasons()).toEqual(['unguarded', 'unguarded', 'ok', 'ok']);
});

test('with no connection it is unreachable, and a job that opts out is called as ever', async () => {
  const { api, tick, reasons } = await useScripted([
    job('a', HOURLY),
    job('out', HOURLY, { guarded: false }),
  ]);
  api.stop();
  await tick('10:00:01');
  await api.restart();
  await tick('10:01:01');
  expect(reasons()).toEqual(['unreachable', 'unreachable', 'ok', 'ok']);
  expect(
    api.requests.map(({ url, headers }) => [url, headers['x-dispatch-receipts'], headers['x-dispatch-lane']]),
  ).toEqual([
    ['/_dispatch', undefined, undefined],
    ['/_dispatch/call/a', 'one', expect.stringMatching(/^[0-9a-f]{64}$/)],
    ['/out', undefined, undefined],
  ]);
});

describe('after a call was cut off', () => {
  async function cutOff(jobs = undefined) {
    const scripted = await useScripted(jobs);
    scripted.says.call = hangUp;
    await scripted.tick('10:00:01');
    scripted.says.call = passes;
    return scripted;
  }
  const passed = { receipts: 'one', state: 'passed', http_status: 200, finished_at: '2026-03-10T01:00:31Z' };

  test('a receipt that cannot be read is a warning, and settles nothing', async () => {
    const { says, tick, project, reasons, asked } = await cutOff();
    const answers = [
      ...[{}, { ...NONE, state: 'done' }, { ...NONE, version: 2 }, { state: 'none' }].map(json),
      ...[{ http_status: '200' }, { finished_at: 'today' }].map((wrong) => json({ ...passed, ...wrong })),
      (response) => json(NONE)(response.writeHead(404)),
      endless,
    ];
    for (const [minute, receipts] of answers.entries()) {
      says.receipts = receipts;
      await tick(`10:0${minute + 1}:01`);
    }
    const warnings = project.log().filter(({ message }) => message?.includes('of a is not settled'));
    expect([reasons(), asked('call').length, warnings.length]).toEqual([
      ['connection-lost'],
      1,
      answers.length,
    ]);
    says.receipts = json(passed);
    await tick('10:30:01');
    expect(project.log().at(-1)).toMatchObject({ reason: 'ok', duration_ms: 30_000 });
    expect((await project.json(['explain', 'a', '--at', '2026-03-10 10:00'])).summary).toMatch(
      /passed.*receipt/,
    );
  });

  test('it is asked about less and less often, for 7 days, and at once by a command', async () => {
    const { says, tick, asked, project } = await cutOff([job('a', '0 10 10 * *')]);
    says.receipts = json({ ...NONE, state: 'running' });
    const questionsAt = async (...times) => {
      const before = asked('receipts').length;
      for (const time of times) await tick(`2026-03-${time}:01`);
      return asked('receipts').length - before;
    };
    expect(await questionsAt('10 10:01', '10 10:02')).toBe(2);
    expect(await questionsAt('11 11:00', '11 11:01', '11 12:00', '11 12:20')).toBe(2);
    await project.run(['backfill', 'a', '--from', '2026-03-10 10:00'], { at: '2026-03-11 12:21:00' });
    expect(asked('receipts').length).toBe(5);
    expect(await questionsAt('16 10:00', '16 15:00', '17 11:00', '19 11:00')).toBe(2);
  });

  test('it is asked about no more once the guard has other receipts', async () => {
    const { says, tick, asked, reasons } = await cutOff();
    says.receipts = json({ ...NONE, receipts: 'two' });
    for (const time of ['10:01:01', '10:02:01']) await tick(time);
    expect([asked('receipts').length, reasons()]).toEqual([1, ['connection-lost']]);
  });

  test("the start of a secret, where a guard has cut the error's text, is blanked", async () => {
    const { says, tick, project } = await cutOff();
    const error_message = 'x'.repeat(280) + TOKEN.slice(0, 20);
    says.receipts = json({ ...passed, state: 'failed', http_status: 500, error_message, route: null });
    await tick('10:01:01');
    expect(project.log().at(-1).error_message).toBe(`${'x'.repeat(280)}[redacted]`);
  });

  test('a manual run reads the receipt first, and is the attempt of a slot that never arrived', async () => {
    const { project, tick, reasons, problems } = await cutOff();
    expect((await project.run('--job a', { at: '10:00:30' })).code).toBe(0);
    await tick('10:01:01');
    expect([reasons(), await problems()]).toEqual([['connection-lost', 'unreachable', 'ok'], []]);
  });

  test('one that a later slot has overtaken is missed, and says nothing of the job as it is now', async () => {
    const { says, tick, reasons, problems, messages } = await cutOff();
    says.receipts = hangUp;
    await tick('11:00:01');
    says.receipts = json(NONE);
    await tick('11:01:01');
    expect([reasons(), await problems()]).toEqual([['connection-lost', 'ok', 'unreachable'], []]);
    expect(messages.at(-1)).toMatch(/a was missed.*never started/);
  });

  test('under run-all, each slot that never arrived is sent again in its turn', async () => {
    const { says, tick, asked } = await cutOff([
      job('a', HOURLY, { misfire: { policy: 'run-all', window: '6h' } }),
    ]);
    Object.assign(says, { receipts: hangUp, call: hangUp });
    await tick('11:00:01');
    Object.assign(says, { receipts: json(NONE), call: passes });
    for (const time of ['11:01:01', '11:02:01', '11:03:01']) await tick(time);
    const hours = asked('call').map(({ headers }) => headers['x-dispatch-scheduled-at'].slice(11, 13));
    expect(hours).toEqual(['10', '11', '10', '11']);
  });

  test('a receipt from before a backfill --again does not settle it', async () => {
    const { says, tick, project, reasons } = await cutOff();
    Object.assign(says, { receipts: json(passed), call: hangUp });
    await tick('10:01:01');
    await project.run(['backfill', 'a', '--from', '2026-03-10 10:00', '--again'], { at: '10:05:00' });
    await tick('10:06:01');
    expect(reasons()).toEqual(['connection-lost', 'ok', 'connection-lost', 'unreachable']);
  });

  test('a resend whose API is down stays pending, under the ID of its first attempt', async () => {
    const { says, tick, asked } = await cutOff();
    says.list = hangUp;
    await tick('10:01:01');
    says.list = json({ ...LIST, receipts: 'two' });
    await tick('10:02:01');
    expect(asked('call').map(({ headers }) => headers['x-dispatch-receipts'])).toEqual(['one', 'one']);
  });
});

test('a dispatcher that is killed in a call leaves a record that the receipt settles', async () => {
  const { says, project, tick, reasons } = await useScripted();
  const child = project.start(['--once'], { at: '10:00:01' });
  says.call = () => child.kill('SIGKILL');
  await child;
  const finished_at = new Date(seoul('10:00:02')).toISOString();
  says.receipts = json({
    receipts: 'one',
    state: 'failed',
    http_status: 500,
    error_code: TOKEN,
    finished_at,
  });
  await tick('10:01:01');
  expect([reasons(), project.log().at(-1).error_code]).toEqual([['interrupted', 'api-error'], '[redacted]']);
});

test.each([
  ['an old worker', (response) => response.writeHead(404).end(), ['unguarded', 'ok']],
  ['a page for every path', (response) => response.end('<html>'), ['unguarded', 'ok']],
  ['a gateway', (response) => response.writeHead(504).end(), ['connection-lost', 'unreachable', 'ok']],
  [
    'a guard that cannot write',
    (response) => marked(response).writeHead(503, { 'x-dispatch-error': 'CRON_RECEIPTS_UNAVAILABLE' }).end(),
    ['unguarded', 'ok'],
  ],
  ['a guard with another token', refuses(403, 'CRON_DEVELOPMENT_ACCESS_DENIED'), ['api-error', 'ok']],
  ['a guard that forbids it', refuses(403, 'CRON_DESTRUCTIVE_DISABLED'), ['api-error', 'ok']],
  [
    'a guard whose fence failed before the handler',
    refuses(503, 'CRON_DEV_DATA_FENCE_UNAVAILABLE'),
    ['fence-unavailable', 'unreachable', 'ok'],
  ],
])('a call that %s answers is made again', async (_, call, expected) => {
  const { says, tick, reasons } = await useScripted();
  says.call = call;
  await tick('10:00:01');
  says.call = passes;
  await tick('10:01:01');
  expect(reasons()).toEqual(expected);
});

test("a handler's own 403 uses up its slot, and a guard's does not, also with no router", async () => {
  const { says, tick, reasons, api } = await useScripted([
    job('a', HOURLY),
    job('out', HOURLY, { guarded: false }),
  ]);
  says.call = refuses(403, 'FORBIDDEN');
  const guarded = api.handle;
  api.handle = (request, response) =>
    request.url === '/out' ? refuses(403, 'CRON_ACCESS_DENIED')(response) : guarded(request, response);
  await tick('10:00:01');
  api.handle = guarded;
  await tick('10:01:01');
  expect([reasons(), api.requests.at(-1).url]).toEqual([['api-error', 'api-error', 'ok'], '/out']);
});

test('without receipts, a 200 that lacks the mark of the guard may have run, and is not sent again', async () => {
  const { says, tick, reasons } = await useScripted();
  Object.assign(says, { list: json({ ...LIST, receipts: null }), call: json({ ok: true }) });
  for (const time of ['10:00:01', '10:01:01']) await tick(time);
  expect(reasons()).toEqual(['unexpected-reply']);
});

test('verify and doctor see what is wrong with the token, the workers and the routes', async () => {
  const { says, project, asked } = await useScripted();
  const verified = async () => {
    const { code, stdout } = await project.run('verify --json');
    return [code, ...JSON.parse(stdout).guards[0].problems.map(({ code }) => code)];
  };
  const absent = (response) => response.writeHead(404).end();
  let count = 0;
  Object.assign(says, {
    list: (response) => json({ ...LIST, receipts: `worker${count++ % 4}` })(response),
    receipts: absent,
    call: absent,
  });
  expect(await verified()).toEqual([
    1,
    'token-unchecked',
    'receipts-differ',
    'receipt-unreadable',
    'call-unserved',
  ]);
  says.list = (response) => response.writeHead(403).end();
  expect(await verified()).toEqual([1, 'token-refused']);
  expect(await project.json('doctor')).toContainEqual(
    expect.objectContaining({ check: 'guard', status: 'fail' }),
  );
  Object.assign(says, {
    list: (response) =>
      json(LIST)(response.writeHead(response.req.headers['x-dev-cron-token'] === TOKEN ? 200 : 403)),
    receipts: json(NONE),
    call: refuses(404, 'CRON_ROUTE_UNKNOWN'),
  });
  expect(await verified()).toEqual([0]);
  expect(asked('call').filter(({ url }) => !url.includes('/call/verify-'))).toEqual([]);
});

test('guarded needs a guard, and so does verify', async () => {
  const { api, project } = await setUpInProcess([job('a', HOURLY, { guarded: true })]);
  expect(await project.run('validate')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('jobs[0].guarded'),
  });
  project.setManifest([job('a')]);
  expect([(await project.run('verify')).code, api.requests]).toEqual([2, []]);
});
