/** A pass is planned at its start. What happens while its first call is in flight still counts for the later ones. */
import { expect, test } from 'vitest';
import { setUp, stall } from '../support/fixtures.ts';
import { job } from '../support/project.ts';

const AT_TEN = '0 10 * * *';

/** The records of a tick during whose call of `slow` something happens. */
async function tickWhile({ api, project }, at, happen) {
  const call = stall(api, 'slow');
  project.setClock(at);
  const tick = project.tick();
  await call.reached();
  await happen();
  call.release();
  const records = await tick;
  expect(project.log().filter(({ event }) => event === 'error')).toEqual([]);
  return records;
}

test('a slot that has become too late behind a slow call is a misfire', async () => {
  const { api, project } = await setUp([
    job('slow', AT_TEN),
    job('strict', AT_TEN, { misfire: { window: '5m' } }),
    job('lenient', AT_TEN),
  ]);
  expect(await tickWhile({ api, project }, '10:00:01', () => project.setClock('10:06'))).toEqual([
    'slow PASS ok',
    'strict SKIP misfire',
    'lenient PASS ok',
  ]);
});

test('a pending slot that another tick has sent meanwhile, in the lane that it moved to, is not sent again', async () => {
  const { api, project } = await setUp([job('slow', '1 10 * * *'), job('pending', AT_TEN, { retries: 0 })]);
  api.stop();
  expect(await project.tick('10:00:01')).toEqual(['pending FAIL unreachable']);
  await api.restart();
  const records = await tickWhile({ api, project }, '10:01:01', async () => {
    project.setManifest([job('pending', AT_TEN, { lane: 'other' })]);
    expect(await project.tick()).toEqual(['pending PASS ok']);
  });
  expect([records, api.jobs()]).toEqual([['slow PASS ok'], ['slow', 'pending']]);
});
