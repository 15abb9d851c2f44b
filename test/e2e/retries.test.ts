import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const retried = job('a', '0 10 * * *', { idempotent: true, retries: 1 });

test('a slot is not owed when its first attempt may have run, though its retry found the API down', async () => {
  const { api, project } = await setUp([retried]);
  api.handle = api.stop;
  expect(await project.json([], { at: '10:00:01' })).toMatchObject([
    { reason: 'connection-lost', attempts: 2 },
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
