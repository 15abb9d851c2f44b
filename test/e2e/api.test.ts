import { chmodSync } from 'node:fs';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { setUp, stall, useDatabase } from '../support/fixtures.ts';
import { gated } from '../support/guarded.ts';
import { API_TOKEN, brief, job, serve, TOKEN } from '../support/project.ts';
import { useRouter } from '../support/routed.ts';

const database = useDatabase();
const at = '10:00:00';

async function served(jobs = [job('a')], variables = {}) {
  const { api, project } = await setUp(jobs, { DISPATCH_API_TOKEN: API_TOKEN, ...variables });
  return { api, project, ...(await serve(project, { at })) };
}

/** For what depends on the store's SQL. The console's tests make the same requests on SQLite. */
async function servedOnMysql(jobs) {
  return served(jobs, { DISPATCH_STORE_URL: await database.create() });
}

test('a change is audited, survives a restart and is obeyed by the next tick', async () => {
  const { project, call, child } = await servedOnMysql([
    job('한글', '1m', { path: '/k' }),
    job('b'),
    job('c'),
  ]);
  expect((await call('PATCH', '/api/scheduler/jobs/한글', { paused: true, note: 'why' })).body).toMatchObject(
    { paused: true, pause: { note: 'why' } },
  );
  const policy = { days: ['토'], blackout_ranges: [{ start: '2026-05-04' }] };
  await call('PATCH', '/api/scheduler/jobs/b', { schedule_policy: { mode: 'always' } });
  await call('PATCH', '/api/scheduler/jobs/b', { schedule_policy: policy });
  expect(await call('POST', '/api/blackouts', { start: '2026-03-10', job: 'c' })).toMatchObject({
    status: 201,
    body: { id: 2 },
  });
  child.kill();
  expect((await child).exitCode).toBe(0);

  const again = await serve(project, { at });
  expect((await again.get('/api/scheduler/jobs/b')).schedule_policy).toMatchObject({
    ...policy,
    mode: 'always',
    days: ['sat'],
  });
  expect(await project.tick('10:00:01')).toEqual(['한글 SKIP paused', 'b SKIP off-day', 'c SKIP blackout']);
  const { entries } = await again.get('/api/audit');
  expect(entries.map(({ action, source }) => `${action} ${source}`)).toEqual(
    ['blackout-add', 'blackout-add', 'policy', 'policy', 'pause'].map((action) => `${action} api`),
  );

  await again.call('PATCH', '/api/scheduler/jobs/한글', { paused: false });
  await again.call('PATCH', '/api/scheduler/jobs/b', { schedule_policy: null });
  await again.call('DELETE', '/api/blackouts/2');
  expect([await project.tick('10:01:01'), await again.get('/api/blackouts')]).toEqual([
    ['한글 PASS ok', 'b PASS ok', 'c PASS ok'],
    [],
  ]);
});

test('the preference that is PUT is what GET returns and what a tick does', async () => {
  const { project, call, get } = await served();
  expect(await get('/api/preferences/a')).toEqual({ schedule_type: 'workday', schedule_days: [] });
  // In May: a holiday Monday, a working Thursday and Friday, and a Saturday.
  const days = ['25', '28', '29', '30'];
  for (const [schedule_type, schedule_days, runs] of [
    ['everyday', [], days],
    ['weekdays', [], ['28', '29']],
    ['weekends', [], ['30']],
    ['workday', ['mon', 'thu'], ['28']],
    ['custom', ['토', '월'], ['25', '30']],
  ]) {
    await call('PUT', '/api/preferences/a', { schedule_type, schedule_days });
    expect(await get('/api/preferences/a')).toEqual({ schedule_type, schedule_days });
    const previews = await Promise.all(
      days.map((day) => get(`/api/scheduler/jobs/a/explain?at=2026-05-${day}T10:00`)),
    );
    expect(days.filter((_, index) => previews[index].answer === 'will-run')).toEqual(runs);
  }
  expect(await project.tick('10:00:01')).toEqual(['a SKIP off-day']);
});

test('the workday check has seven fields, and a new blackout shows at once', async () => {
  const { project, get } = await served();
  expect(await get('/api/workday/check?date=2026-02-16&timezone=&country=KR')).toEqual(
    await project.json('workday 2026-02-16'),
  );
  expect(await get('/api/workday/check')).toEqual({
    date: '2026-03-10',
    country: 'KR',
    timezone: 'Asia/Seoul',
    is_workday: true,
    is_blackout: false,
    should_run: true,
    reason: 'workday',
  });
  for (const ranges of ['2026-01-01,2026-03-09..2026-03-10', '[{"start":"2026-03-10"}]']) {
    expect(await get(`/api/workday/check?blackout_ranges=${encodeURIComponent(ranges)}`)).toMatchObject({
      reason: 'blackout',
    });
  }
  expect(await get('/api/workday/check?timezone=America/Los_Angeles')).toMatchObject({
    date: '2026-03-09',
  });
  await project.run('blackout add 2026-03-10');
  expect(await get('/api/workday/check')).toMatchObject({ is_workday: true, should_run: false });
});

test('a job is run behind the same rules, and history is paged', async () => {
  const { project, call, get } = await servedOnMysql([job('a'), job('gated', '1m', { destructive: true })]);
  await project.tick('10:00:01');
  const runs = [
    await call('POST', '/api/scheduler/jobs/a/run'),
    await call('POST', '/api/scheduler/jobs/gated/run', { force: true }),
  ];
  expect(brief(runs.map(({ body }) => body))).toEqual(['a PASS ok', 'gated SKIP destructive-disabled']);
  const first = await get('/api/runs?limit=3');
  const second = await get(`/api/runs?limit=3&cursor=${first.next_cursor}`);
  expect([[...first.runs, ...second.runs], second.next_cursor]).toEqual([
    await project.json('history'),
    null,
  ]);
  expect((await get('/api/runs?job=gated&outcome=SKIP&since=1h')).runs).toHaveLength(2);
  expect([await get('/api/status'), await get('/metrics')]).toEqual([
    await project.json('status', { at }),
    expect.stringContaining('dispatch_healthy'),
  ]);
});

test('it does not start without a token', async () => {
  const { project } = await setUp([job('a')]);
  expect(await project.run('serve --port 0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('DISPATCH_API_TOKEN'),
  });
});

test('every route of the OpenAPI document refuses a missing or wrong token, and a foreign Host or Origin', async () => {
  const { api, url, get } = await served();
  const { paths } = await get('/api/openapi.json');
  expect(
    paths['/api/preferences/{name}'].put.requestBody.content['application/json'].schema.properties
      .schedule_type.enum,
  ).toContain('weekends');
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path.replace(/\{\w+\}/, 'a')]),
  );
  expect(routes.length).toBeGreaterThanOrEqual(20);
  const authorization = `Bearer ${API_TOKEN}`;
  for (const [method, path] of [...routes, ['GET', '/api/unknown']]) {
    const statusOf = async (headers) => (await request(url + path, { method, headers })).statusCode;
    const denied = path === '/healthz' ? 200 : 401;
    for (const headers of [
      {},
      { authorization: `Bearer ${TOKEN}` },
      { authorization: API_TOKEN },
      { authorization: authorization.slice(0, -1) },
    ]) {
      expect(await statusOf(headers)).toBe(denied);
    }
    for (const foreign of [
      { host: 'evil.example' },
      { host: '127.0.0.1.evil.example' },
      { origin: 'http://evil.example' },
      { origin: 'http://localhost:1' },
      { origin: 'null' },
    ]) {
      expect(await statusOf({ authorization, ...foreign })).toBe(403);
    }
  }
  expect([api.requests, (await get('/api/audit')).entries]).toEqual([[], []]);
});

test('bad input names its field, and changes nothing', async () => {
  const { call, get } = await served();
  const patch = (body) => ['PATCH', '/api/scheduler/jobs/a', body];
  for (const [[method, path, body], status, field] of [
    [['GET', '/api/workday/check?date=2026-02-30'], 400, 'date'],
    [['GET', '/api/workday/check?date=2090-01-03'], 400, 'date'],
    [['GET', '/api/workday/check?country=JP'], 400, 'country'],
    [['GET', '/api/workday/check?timezone=Mars'], 400, 'timezone'],
    [['GET', '/api/workday/check?blackout_ranges=[1]'], 400, 'blackout_ranges'],
    [['GET', '/api/runs?limit=501'], 400, 'limit'],
    [['GET', '/api/runs?cursor=x'], 400, 'cursor'],
    [['GET', '/api/report?month=2026-13'], 400, 'month'],
    [['GET', '/api/report?month=2026-03'], 400, 'jobs'],
    [['GET', '/api/report?month=2026-03&q=nosuch'], 404, 'job'],
    [['GET', '/api/runs?cursor=1-2'], 400, 'cursor'],
    [['POST', '/api/scheduler/jobs/a/run', { if_slot: 'today' }], 400, 'if_slot'],
    [['POST', '/api/scheduler/jobs/a/backfill', { from: '1h', again: 'yes' }], 400, 'again'],
    [['POST', '/api/scheduler/jobs/a/run', { params: { tenant: 'x' } }], 400, 'params'],
    [['POST', '/api/scheduler/jobs/a/run', { params: { tenant: 1 } }], 400, 'params.tenant'],
    [['POST', '/api/scheduler/jobs/a/backfill', { from: '1h', params: { tenant: 'x' } }], 400, 'params'],
    [
      ['POST', '/api/scheduler/jobs/a/backfill', { from: '1h', params: { a: '' }, again: 'open' }],
      400,
      'again',
    ],
    [patch({ schedule_policy: { hours: '08:00-09:00' } }), 400, 'schedule_policy.hours'],
    [patch({ paused: false, if_pause: 7 }), 409, null],
    [
      ['PUT', '/api/preferences/a', { schedule_type: 'weekdays', if_policy: { mode: 'always', days: null } }],
      409,
      null,
    ],
    [['GET', '/api/scheduler/jobs/nosuch'], 404, 'job'],
    [patch({ paused: 'yes' }), 400, 'paused'],
    [patch({ pasued: true }), 400, 'pasued'],
    [patch({ paused: true, schedule_policy: { days: ['someday'] } }), 400, 'schedule_policy.days'],
    [patch({ paused: true, until: '2020-01-01', schedule_policy: { mode: 'always' } }), 400, 'until'],
    [patch('{'), 400, 'body'],
    [patch('null'), 400, 'body'],
    [patch({ note: 'x'.repeat(70_000) }), 413, 'body'],
    [['PUT', '/api/preferences/a', { schedule_type: 'custom' }], 400, 'schedule_days'],
    [
      ['PUT', '/api/preferences/a', { schedule_type: 'weekends', schedule_days: ['mon'] }],
      400,
      'schedule_days',
    ],
    [['POST', '/api/blackouts', { start: '2026-03-10', end: '2026-03-01' }], 400, 'end'],
    [['DELETE', '/api/blackouts/9'], 404, 'id'],
  ]) {
    expect(await call(method, path, body), path).toMatchObject({
      status,
      body: { ok: false, error: { field } },
    });
  }
  expect((await get('/api/audit')).entries).toEqual([]);
});

test('an edit is picked up, and a broken one is reported and runs nothing', async () => {
  const { project, call, get } = await served();
  project.setManifest([job('b')]);
  expect(await get('/api/scheduler/jobs')).toMatchObject([{ name: 'b' }]);
  project.setManifest('jobs: [');
  expect((await get('/api/status')).problems[0].code).toBe('manifest-refused');
  expect([await get('/api/scheduler/jobs'), await call('POST', '/api/scheduler/jobs/b/run')]).toMatchObject([
    [{ name: 'b' }],
    { status: 503 },
  ]);
  project.setManifest([job('b')]);
  project.setEnv({ DISPATCH_API_TOKEN: undefined });
  expect((await call('GET', '/api/status')).status).toBe(401);
});

test('a token is withdrawn while the manifest is broken, and an env file that cannot be read changes none', async () => {
  const { project, call } = await served();
  const statusCode = async () => (await call('GET', '/api/status')).status;
  project.setManifest('jobs: [');
  chmodSync(project.path('dispatch.env'), 0o644);
  expect(await statusCode()).toBe(200);
  chmodSync(project.path('dispatch.env'), 0o600);
  project.setEnv({ DISPATCH_API_TOKEN: undefined });
  expect(await statusCode()).toBe(401);
});

test('a run of a slot whose receipt says that it has passed calls nothing, and gives that record', async () => {
  const gate = gated();
  const guard = await useRouter({ 'GET /pay': gate.handler }, { receipts: 'memory' });
  const manifest = { guard: {}, jobs: [job('pay', '0 10 * * *', { timeout: '1s', retries: 0 })] };
  const { project, call } = await served(manifest, { DEV_CRON_BASE_URL: guard.url });
  expect(await project.tick(at)).toEqual(['pay FAIL timeout']);
  gate.open();
  expect([await call('POST', '/api/scheduler/jobs/pay/run'), gate.calls]).toMatchObject([
    { status: 200, body: { state: 'passed', trigger: 'schedule', settled_by: 'receipt' } },
    1,
  ]);
  expect(await project.json('audit')).toMatchObject([
    { action: 'run', after: { skipped: 'already-passed' } },
  ]);
});

test('a run that cannot have its lane is a 409', async () => {
  const { api, project, call } = await served();
  const stuck = stall(api, 'a');
  project.start([], { at: '10:00:01' });
  await stuck.reached();
  expect(await call('POST', '/api/scheduler/jobs/a/run', { wait: '200ms' })).toMatchObject({
    status: 409,
    body: { error: { error_code: 'LOCK_BUSY' } },
  });
});

test('it outlives a restart of its MySQL', async () => {
  const { call, get } = await servedOnMysql([job('a')]);
  await database.kill();
  const during = [(await call('GET', '/api/runs')).status, (await get('/api/status')).problems[0].code];
  await database.start();
  expect([during, (await call('GET', '/api/runs')).status]).toEqual([[503, 'store-unavailable'], 200]);
});
