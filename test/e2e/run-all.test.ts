import { expect, test } from 'vitest';
import { setUp } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const runAll = (window, more) => ({ misfire: { policy: 'run-all', window }, retries: 0, ...more });
const callsOf = (api) =>
  api.requests.map(({ job, headers }) => `${job} ${headers['x-dispatch-scheduled-at'].slice(5, 16)}`);

test('every slot within the window runs, oldest first, and the rest is one misfire', async () => {
  const { api, project } = await setUpInProcess([job('a', '0 * * * *', runAll('3h')), job('b', '0 * * * *')]);
  await project.tick('09:30:01');
  const planned = await project.json('--dry-run', { at: '14:30:01' });
  const records = await project.json('--once', { at: '14:30:01' });

  expect(callsOf(api)).toEqual(['a 03-10T12:00', 'b 03-10T14:00', 'a 03-10T13:00', 'a 03-10T14:00']);
  expect(records[0]).toMatchObject({
    reason: 'misfire',
    slots: 2,
    scheduled_at: '2026-03-10T11:00:00+09:00',
  });
  const essence = (all) => all.map(({ job_name, scheduled_at }) => job_name + scheduled_at).sort();
  expect(essence(planned)).toEqual(essence(records));
});

test('slots that were paused are not backfilled', async () => {
  const { api, project } = await setUpInProcess([job('a', '0 * * * *', runAll('6h'))]);
  await project.tick('09:30:01');
  await project.run('pause --until 2h', { at: '10:30' });

  expect(await project.tick('13:30:01')).toEqual(['a SKIP paused', 'a PASS ok', 'a PASS ok']);
  expect(callsOf(api)).toEqual(['a 03-10T10:00', 'a 03-10T13:00']);
});

test('a pending slot is not overtaken, and a failed one holds nothing up', async () => {
  const { api, project } = await setUpInProcess([job('a', '1m', runAll('1h'))]);
  api.stop();
  for (const at of ['10:00:01', '10:02:01']) expect(await project.tick(at)).toEqual(['a FAIL unreachable']);
  await api.restart();
  api.handle = (_, response) => response.writeHead(api.requests.length === 2 ? 500 : 200).end();

  expect(await project.tick('10:03:01')).toEqual([
    'a PASS ok',
    'a FAIL http-status',
    'a PASS ok',
    'a PASS ok',
  ]);
  expect(callsOf(api)).toEqual([0, 1, 2, 3].map((minute) => `a 03-10T10:0${minute}`));
});

test("the lane's other jobs keep their slots during a long backlog, which the next tick goes on with", async () => {
  const { api, project } = await setUp([
    job('a', '1m', runAll('1h')),
    job('b', '1m', { misfire: { policy: 'skip' } }),
  ]);
  await project.tick('10:00:01');
  project.setClock('10:10:01');
  api.requests.length = 0;
  api.handle = (_, response) => {
    if (api.requests.length === 3) project.setClock('10:11:00');
    if (api.requests.length === 5) project.setClock('10:11:30');
    response.end();
  };
  await project.run('--once');
  expect(callsOf(api)).toEqual([
    'a 03-10T10:01',
    'b 03-10T10:10',
    'a 03-10T10:02',
    'a 03-10T10:03',
    'b 03-10T10:11',
  ]);

  await project.run('--once');
  expect(callsOf(api).slice(5)).toEqual(
    [4, 5, 6, 7, 8, 9, 10, 11].map((minute) => `a 03-10T10:${`${minute}`.padStart(2, 0)}`),
  );
});

test('slots that moved run one call for each day', async () => {
  const { api, project } = await setUpInProcess([
    job('a', '0 9 * * *', runAll('7d', { schedule_policy: { roll: 'following' } })),
  ]);
  await project.tick('2026-03-12 12:00:01');
  await project.tick('2026-03-17 12:00:01');
  expect(callsOf(api)).toEqual(['a 03-13T09:00', 'a 03-16T09:00', 'a 03-17T09:00']);
});
