import { describe, expect, test } from 'vitest';
import { setUp, useApi } from '../support/fixtures.ts';
import { job, TOKEN } from '../support/project.ts';

test('each kind of reply gets its outcome and reason', async () => {
  const refusal = (error_code) => JSON.stringify({ ok: false, error: { error_code, request_id: 'r1' } });
  const rows = [
    [200, { 'x-dev-cron-result': 'maintenance' }, '{"ok":false}', {}, 'SKIP maintenance'],
    [200, { 'x-dev-cron-result': 'already-running' }, '', {}, 'SKIP already-running'],
    [500, { 'x-dev-cron-result': 'maintenance' }, '', {}, 'FAIL http-status'],
    [200, {}, refusal(`E_${TOKEN}`), {}, 'FAIL api-error'],
    [503, {}, refusal('CRON_DEV_DATA_FENCE_UNAVAILABLE'), {}, 'FAIL fence-unavailable'],
    [200, {}, JSON.stringify({ ok: false, rows: 'x'.repeat(100_000) }), {}, 'FAIL api-error'],
    [200, {}, JSON.stringify({ inner: { ok: false }, rows: 'x'.repeat(100_000) }), {}, 'PASS ok'],
    [404, {}, 'private body', {}, 'FAIL http-status'],
    [202, {}, '', { expect: { status: [200] } }, 'FAIL http-status'],
    [409, {}, '', { expect: { status: [409] } }, 'PASS ok'],
    [200, {}, 'private body', { expect: { body_contains: '완료' } }, 'FAIL unexpected-reply'],
    [200, {}, '처리 완료', { expect: { body_contains: '완료' } }, 'PASS ok'],
    [204, {}, '', {}, 'PASS ok'],
  ];
  const { api, project } = await setUp(rows.map((row, index) => job(`${index}`, '1m', row[3])));
  api.handle = ({ job }, response) => response.writeHead(rows[job][0], rows[job][1]).end(rows[job][2]);
  expect(await project.tick('10:00:01')).toEqual(rows.map((row, index) => `${index} ${row[4]}`));
  expect(api.requests).toHaveLength(rows.length);
  expect(project.log()[3]).toMatchObject({ error_code: 'E_[redacted]', request_id: 'r1' });
  expect(project.read('.runtime/dispatch.log')).not.toContain('private body');
});

test.each([
  ['answers late', 'timeout', (response) => setTimeout(() => response.end(), 2000)],
  ['drips its body', 'timeout', (response) => setInterval(() => response.write('.'), 100).unref()],
  ['hangs up', 'connection-lost', (response) => response.destroy()],
])('a handler that %s gets one request whatever the retries, now or later', async (_, reason, answer) => {
  const { api, project } = await setUp([job('a', '0 10 * * *', { timeout: '1s', retries: 3 })]);
  api.handle = (_, response) => answer(response);
  expect([await project.tick('10:00:01'), await project.tick('10:01:01'), api.jobs()]).toEqual([
    [`a FAIL ${reason}`],
    [],
    ['a'],
  ]);
});

test('an endless reply times out, in constant memory', async () => {
  const { api, project } = await setUp([job('a', '1m', { timeout: '1s' })]);
  api.handle = (_, response) => {
    const pour = () => response.destroyed || response.write('x'.repeat(65_536), pour);
    pour();
  };
  const { stdout, stderr } = await project.run('--job a --force', { under: ['time', '-qf', '%M'] });
  expect(stdout).toMatch(/FAIL.*timeout/);
  expect(Number(stderr) / 1024).toBeLessThan(200);
});

test('a reply after 310 s passes under a time-out of 600 s', async () => {
  const { api, project } = await setUp([job('a', '1m', { timeout: '600s' })]);
  api.handle = (_, response) => setTimeout(() => response.end(), 15_500);
  const [record] = await project.json('--job a --force', { under: ['faketime', '-f', '+0 x20'] });
  expect(record).toMatchObject({ outcome: 'PASS', duration_ms: expect.toSatisfy((ms) => ms >= 310_000) });
});

test('neither a redirect nor a proxy gets the token', async () => {
  const [{ api, project }, target, proxy] = [await setUp([job('a')]), await useApi(), await useApi()];
  api.handle = (_, response) => response.writeHead(302, { location: target.url }).end();
  const names = ['HTTP_PROXY', 'http_proxy', 'HTTPS_PROXY', 'ALL_PROXY'];
  const env = { NODE_USE_ENV_PROXY: '1', ...Object.fromEntries(names.map((name) => [name, proxy.url])) };
  expect([await project.tick('10:00:01', { env }), target.requests, proxy.requests]).toEqual([
    ['a FAIL redirect'],
    [],
    [],
  ]);
});

test('localhost reaches an API that is on 127.0.0.1 only, and is unreachable when it is down', async () => {
  const { api, project } = await setUp([job('a', '1m', { retries: 0 })]);
  project.setEnv({ DEV_CRON_BASE_URL: `http://localhost:${api.port}` });
  expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
  api.stop();
  expect(await project.json([], { at: '10:01:01' })).toMatchObject([
    { reason: 'unreachable', error: expect.stringContaining('ECONNREFUSED') },
  ]);
});

test('an idempotent job is retried on 5xx and 429, with the same key, after 1 s and 2 s', async () => {
  const { api, project } = await setUp([job('a', '1m', { idempotent: true })]);
  api.handle = (_, response) => response.writeHead([503, 429, 200][api.requests.length - 1]).end();
  expect(await project.json([], { at: '10:00:01' })).toMatchObject([{ outcome: 'PASS', attempts: 3 }]);
  expect(new Set(api.requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
  expect(api.requests[2].at - api.requests[0].at).toBeGreaterThan(2900);
});

describe('a pending slot', () => {
  async function owing(more) {
    const { api, project } = await setUp({
      defaults: { retries: 1, ...more },
      jobs: [job('a', '0 13 * * *'), job('b', '0 13 * * *')],
    });
    api.stop();
    const first = await project.json([], { at: '13:00:01' });
    await api.restart();
    return { api, project, first };
  }

  test('survives a deploy, in order, as one run with each attempt in the history', async () => {
    const { api, project, first } = await owing();
    expect(first).toMatchObject([
      { reason: 'unreachable', attempts: 2 },
      { reason: 'unreachable', attempts: 0 },
    ]);
    expect([await project.tick('13:01:01'), await project.tick('13:02:01'), api.jobs()]).toEqual([
      ['a PASS ok', 'b PASS ok'],
      [],
      ['a', 'b'],
    ]);
    expect(await project.json('history a')).toMatchObject(
      ['PASS', 'FAIL', 'FAIL'].map((outcome, index) => ({
        run_id: first[0].run_id,
        state: 'passed',
        outcome,
        attempts: 3 - index,
      })),
    );
  });

  test('lapses with its misfire rule', async () => {
    const { project } = await owing({ misfire: { window: '10m' } });
    expect(await project.tick('13:11:01')).toEqual([]);
    expect(await project.json('history a --limit 1')).toMatchObject([
      { state: 'missed', reason: 'unreachable' },
    ]);
  });

  test('is settled by a manual run', async () => {
    const { project } = await owing();
    await project.run('--job a', { at: '13:00:30' });
    expect(await project.tick('13:01:01')).toEqual(['b PASS ok']);
  });

  test('also comes of already-running, but not of maintenance', async () => {
    const { api, project } = await setUp([
      job('already-running', '0 13 * * *'),
      job('maintenance', '0 13 * * *'),
    ]);
    api.handle = ({ job }, response) =>
      response.writeHead(200, api.requests.length > 2 ? {} : { 'x-dev-cron-result': job }).end();
    await project.tick('13:00:01');
    expect(await project.tick('13:01:01')).toEqual(['already-running PASS ok']);
  });
});
