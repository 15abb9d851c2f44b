import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job, seoul } from '../support/project.ts';

const retried = job('a', '0 10 * * *', { idempotent: true, retries: 1 });

test('a slot is not pending when its first attempt may have run, though its retry found the API down', async () => {
  const { api, project } = await setUp([retried]);
  api.handle = api.stop;
  expect(await project.json([], { at: '10:00:01' })).toMatchObject([
    { state: 'unknown', reason: 'unreachable', attempts: 2 },
  ]);
  await api.restart();
  expect([await project.tick('10:01:01'), api.jobs()]).toEqual([[], ['a']]);
});

test.each([
  ['a tick', []],
  ['a manual run', ['--job', 'a']],
])('%s makes no retry of a job that was paused during the attempt', async (_, words) => {
  const { api, project } = await setUp([retried]);
  project.setClock('10:00:01');
  api.handle = async (_, response) => {
    await project.run('pause a');
    response.writeHead(503).end();
  };
  expect(await project.json(words)).toMatchObject([{ reason: 'http-status', attempts: 1 }]);
  expect(api.jobs()).toEqual(['a']);
});

test('a tick that is told to stop makes no retry', async () => {
  const { api, project } = await setUp([retried]);
  const tick = project.start([], { at: '10:00:01' });
  api.handle = (_, response) => {
    tick.kill('SIGTERM');
    response.writeHead(503).end();
  };
  await tick;
  expect(project.log()).toMatchObject([{ reason: 'http-status', attempts: 1 }]);
});

test('a refusal is not retried, even for an idempotent job', async () => {
  const { api, project } = await setUp([retried]);
  api.handle = (_, response) => response.writeHead(403).end();
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([['a FAIL http-status'], ['a']]);
});

test('a connection that is reset after the request is no proof that the job did not run', async () => {
  const { api, project } = await setUp([job('a', '1m', { retries: 1 })]);
  api.handle = (_, response) => response.socket.resetAndDestroy();
  expect([await project.tick('10:00:01'), api.jobs()]).toEqual([['a FAIL connection-lost'], ['a']]);
});

test('once a retry has found the API again, the rest of the lane is called', async () => {
  const { api, project } = await setUp([job('restart'), job('a', '1m', { retries: 3 }), job('b')]);
  const passing = api.handle;
  api.handle = () => {
    api.stop();
    api.handle = passing;
    setTimeout(api.restart, 500);
  };
  expect(await project.tick('10:00:01')).toEqual(['restart FAIL connection-lost', 'a PASS ok', 'b PASS ok']);
});

// An API stores these keys, so a slot must have the same one under every release.
test("the Idempotency-Key is the hash of the manifest's name, the job's and the slot", async () => {
  const { api, project } = await setUp({ name: 'shop', jobs: [job('a')] });
  await project.tick('10:00:01');
  const key = createHash('sha256').update(`shop\na\n${seoul('10:00')}`);
  expect(api.requests).toMatchObject([{ headers: { 'idempotency-key': key.digest('hex') } }]);
});

describe('Retry-After', () => {
  const busyFor = (api, seconds) => (_, response) =>
    api.requests.length === 1 ? response.writeHead(503, { 'retry-after': seconds }).end() : response.end();

  test('of a few seconds is waited for in the lane', async () => {
    const { api, project } = await setUp([retried]);
    api.handle = busyFor(api, 2);
    expect(await project.tick('10:00:01')).toEqual(['a PASS ok']);
    expect(api.requests[1].at - api.requests[0].at).toBeGreaterThan(1900);
  });

  test('of more than 10 s leaves the retry to a later tick, and a try that finds the API down does not hide the first', async () => {
    const { api, project } = await setUp([retried]);
    api.handle = busyFor(api, 150);
    expect([await project.tick('10:00:01'), await project.tick('10:02:01')]).toEqual([
      ['a FAIL http-status'],
      [],
    ]);
    api.stop();
    expect(await project.json([], { at: '10:03:01' })).toMatchObject([
      { state: 'failed', reason: 'unreachable' },
    ]);
    await api.restart();
    expect(await project.tick('10:04:01')).toEqual(['a PASS ok']);
    const reasons = (await project.json('history')).map(({ reason }) => reason);
    expect(reasons).toEqual(['ok', 'unreachable', 'unreachable', 'http-status']);
  });

  test('does not make a job that is not idempotent run again', async () => {
    const { api, project } = await setUp([job('a', '0 10 * * *')]);
    api.handle = busyFor(api, 30);
    expect([await project.tick('10:00:01'), await project.tick('10:01:01')]).toEqual([
      ['a FAIL http-status'],
      [],
    ]);
  });
});
