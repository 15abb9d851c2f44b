import { expect, test } from 'vitest';
import { setUpInProcess } from '../support/in-process.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';

async function served(jobs, ...ticks) {
  const { api, project } = await setUpInProcess(jobs, { DISPATCH_API_TOKEN: API_TOKEN });
  for (const time of ticks) await project.tick(time);
  project.setClock(ticks.at(-1));
  return { api, project, ...(await serve(project)) };
}

test('each month has its one payday: before the store, as recorded, through an edit, and years ahead', async () => {
  const payroll = (day) => [job('payroll', `0 9 ${day} * *`, { schedule_policy: { roll: 'preceding' } })];
  const { project, get } = await served(payroll(25), '2026-02-25 09:00:01');
  project.setManifest(payroll(1));
  await project.tick('10:00:01');
  project.setClock('10:00:05');
  const slotsIn = async (month) =>
    (await get(`/api/slots?month=${month}`)).slots.map(({ scheduled_at, due_at, state }) =>
      [scheduled_at.slice(5, 10), due_at.slice(5, 10), state].join(' ').trim(),
    );
  expect(await slotsIn('2025-12')).toEqual(['12-01 12-01', '01-01 12-31']);
  expect(await slotsIn('2026-02')).toEqual(['02-25 02-25 passed']);
  expect(await slotsIn('2026-03')).toEqual(['03-25 03-25']);
  expect(await slotsIn('2026-04')).toEqual(['04-01 04-01', '05-01 04-30']);
  expect(await slotsIn('2040-07')).toEqual(['07-01 06-29']);
  expect(await get('/api/moves?month=2026-05')).toEqual([
    { job_name: 'payroll', scheduled_at: '2026-05-01T09:00:00+09:00', due_at: '2026-04-30T09:00:00+09:00' },
  ]);
});

test("one slot of a frequent job's span is acknowledged, and only a new cause keeps the rest from it", async () => {
  const jobs = [job('a', '10s', { every_slot: true, retries: 0 })];
  const { api, project, call, get } = await served(jobs, '10:00:01', '10:02:01');
  const path = '/api/scheduler/jobs/a';
  const { total, slots } = await get(`${path}/open?limit=6`);
  const { scheduled_at: slot, version } = slots.at(-1);
  expect([total, slot]).toEqual([11, '2026-03-10T10:01:00+09:00']);
  await call('POST', `${path}/ack`, { slot, if_open: version });
  const rest = await get(`${path}/open`);
  expect([rest.total, rest.slots.some(({ scheduled_at }) => scheduled_at === slot)]).toEqual([10, false]);

  api.handle = (_, response) => response.writeHead(500).end();
  await project.tick('10:02:11');
  expect(await call('POST', `${path}/ack`, { if_open: rest.version })).toMatchObject({
    status: 409,
    body: { error: { error_code: 'CHANGED' } },
  });
  const seen = await get(`${path}/open`);
  await project.tick('10:02:21');
  await call('POST', `${path}/ack`, { if_open: seen.version });
  expect((await get(`${path}/open`)).total).toBe(0);
});
