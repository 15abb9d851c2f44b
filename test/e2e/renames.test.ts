import { describe, expect, test } from 'vitest';
import { inTurn, setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

const OLD = job('purge');
const renamed = (more) => ({ ...OLD, name: 'cleanUp', ...more });

describe.each([
  ['with its old name as id', { id: 'purge' }],
  ['that forgot id', {}],
])('a renamed job %s', (_, id) => {
  test("is not called again in its slot's minute, and keeps the key of a slot that is pending", async () => {
    const { api, project } = await setUpInProcess({ defaults: { retries: 0 }, jobs: [OLD] });
    const { api: other, project: unrenamed } = await setUpInProcess([OLD]);
    await project.tick('10:00:01');
    await unrenamed.tick('10:01:01');
    project.setManifest({ defaults: { retries: 0 }, jobs: [renamed(id)] });
    expect(await project.tick('10:00:30')).toEqual([]);
    api.stop();
    await project.tick('10:01:01');
    await api.restart();
    project.setManifest([OLD]);
    expect(await project.tick('10:01:30')).toEqual(['purge PASS ok']);
    expect(api.requests[1].headers['idempotency-key']).toBe(other.requests[0].headers['idempotency-key']);
  });

  test('keeps its controls and its history, under its new name, even before a tick has met it', async () => {
    const { api, project } = await setUpInProcess([OLD], { DISPATCH_API_TOKEN: API_TOKEN });
    await project.tick('10:00:01');
    const askEach = (at, commands) => inTurn(commands, (words) => project.json(words, { at }));
    await askEach('10:00:01', [
      'pause purge',
      'policy purge --mode always',
      'blackout add 2026-05-01 --job purge',
    ]);
    project.setManifest([renamed(id)]);
    const [[listed], [next], manual, policy] = await askEach('10:00:01', [
      'list',
      'next',
      '--job cleanUp',
      'policy cleanUp',
    ]);
    expect([listed, next, manual, policy]).toMatchObject([
      {
        name: 'cleanUp',
        pause: { job_name: 'cleanUp' },
        schedule_policy: { mode: 'always', blackout_ranges: [{ job_name: 'cleanUp' }] },
      },
      { reason: 'paused' },
      [{ reason: 'paused' }],
      { overridden: true },
    ]);

    const at = '10:01:01';
    expect([await project.tick(at), api.jobs()]).toEqual([['cleanUp SKIP paused'], ['purge']]);
    const { call, get } = await serve(project, { at });
    const [byNew, byOld, explained] = await askEach(at, [
      'history cleanUp',
      'history purge',
      'explain cleanUp --at 2026-03-10T10:00',
    ]);
    expect([byNew.length, byOld, (await get('/api/runs?job=cleanUp')).runs]).toEqual([3, byNew, byNew]);
    expect(explained).toMatchObject({ job_name: 'cleanUp', answer: 'ran' });
    expect((await get('/api/timeline')).cells.map(({ job_name }) => job_name)).toEqual([
      'cleanUp',
      'cleanUp',
    ]);

    expect((await project.json('resume purge', { at })).change).toMatchObject({ job_name: 'cleanUp' });
    await call('PATCH', '/api/scheduler/jobs/cleanUp', { paused: true });
    project.setManifest([renamed({ id: 'purge' })]);
    expect(await project.tick('10:02:01')).toEqual(['cleanUp SKIP paused']);
  });
});

test('two jobs cannot share an id', async () => {
  const { project } = await setUpInProcess([OLD, renamed({ id: 'purge' })]);
  expect(await project.run('validate')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('jobs[1].id: expected an id of its own'),
  });
});

test('a job that has left can be named in history, explain and resume, and a mistyped name cannot', async () => {
  const { project } = await setUpInProcess([renamed({ id: 'purge' }), job('other')]);
  await project.tick('10:00:01');
  await project.run('pause cleanUp', { at: '10:00:30' });
  project.setManifest([job('other')]);
  await project.tick('10:01:01');
  const at = '10:01:30';
  const [history, explained, resumed, mistyped] = await inTurn(
    [
      'history cleanUp',
      ['explain', 'cleanUp', '--at', '2026-03-10 10:00'],
      'resume cleanUp',
      'resume cleanup',
    ],
    (words) => project.json(words, { at }),
  );
  expect([history, explained, resumed, mistyped]).toMatchObject([
    [{ job_name: 'cleanUp' }],
    { answer: 'ran' },
    { change: { action: 'resume', job_name: 'cleanUp' } },
    { ok: false },
  ]);
});

test('after a rename that was not clear, adding id brings the pause back', async () => {
  const { project } = await setUpInProcess([OLD]);
  await project.tick('10:00:01');
  await project.run('pause purge', { at: '10:00:30' });
  project.setManifest([renamed({ path: '/purge?all' })]);
  expect(await project.tick('10:01:01')).toEqual(['cleanUp SKIP paused']);
  project.setManifest([renamed({ path: '/purge?all', id: 'purge' })]);
  expect(await project.tick('10:02:01')).toEqual(['cleanUp SKIP paused']);
  const { warnings } = await project.json('status', { at: '10:02:30' });
  expect(warnings.filter(({ code }) => code === 'paused')).toMatchObject([
    { message: expect.not.stringContaining('rename') },
  ]);
});
