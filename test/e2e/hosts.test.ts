/** Two hosts on one database, each with its own manifest, env file and API. Their ticks run in this process. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { followConfig } from '../../src/manifest/follow.ts';
import { run } from '../../src/run/run.ts';
import { useApi, useDatabase } from '../support/fixtures.ts';
import { setUpInProcess } from '../support/in-process.ts';
import { job, seoul } from '../support/project.ts';

const database = useDatabase();

async function twoHosts(first, second, variables) {
  const DISPATCH_STORE_URL = await database.create();
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const hosts = [];
  for (const jobs of [first, second]) {
    const { api, project } = await setUpInProcess(
      { defaults: { retries: 0 }, jobs },
      { DISPATCH_STORE_URL, ...variables },
    );
    const config = followConfig({ manifest: project.path('dispatch.yaml') }, 'calls');
    hosts.push({ api, config, ...project });
  }
  return {
    hosts,
    /** Each of `ticking` ticks, in that order, in each minute from one time to another. */
    async minutes(from, to, ticking = hosts) {
      for (let now = seoul(`${from}:01`); now <= seoul(`${to}:01`); now += 60_000) {
        vi.setSystemTime(now);
        for (const { config } of ticking) {
          const request = { config, isRuntimeDirNamed: true, wait: 0, show() {}, warn() {} };
          await run({
            ...request,
            work: { kind: 'tick', rounds: 'once' },
            stop: new AbortController().signal,
          });
        }
      }
    },
    calls: () =>
      hosts.map(({ api }) =>
        api.requests.map(({ job, headers }) => `${job} ${headers['x-dispatch-scheduled-at'].slice(11, 16)}`),
      ),
    warnings: async (at) => (await hosts[0].json('status', { at })).warnings.map(({ code }) => code),
  };
}

test('a host that is switched off costs the other no slot', async () => {
  const { hosts, minutes, calls } = await twoHosts([job('a')], [job('a')]);
  await minutes('09:00', '09:00');
  hosts[0].setEnv({ DEV_CRON_ENABLED: 'false' });
  await minutes('09:01', '09:02');
  await minutes('09:03', '09:03', [hosts[0]]);
  await minutes('09:04', '09:04', [hosts[1]]);
  expect(calls()).toEqual([['a 09:00'], ['a 09:01', 'a 09:02', 'a 09:04']]);
  expect((await hosts[1].json('history --outcome SKIP'))[0]).toMatchObject({ reason: 'misfire', slots: 1 });
});

test('a host whose API is dead takes no slot while the other is healthy, and tries when it is alone', async () => {
  const { hosts, minutes, calls, warnings } = await twoHosts([job('a')], [job('a')]);
  await minutes('09:00', '09:00');
  hosts[0].api.stop();
  await minutes('09:01', '09:02');
  expect([calls(), await hosts[0].json('history --outcome FAIL'), await warnings('09:02:30')]).toEqual([
    [['a 09:00'], ['a 09:01', 'a 09:02']],
    [],
    ['host-stands-back'],
  ]);
  await minutes('09:06', '09:06', [hosts[0]]);
  expect(await hosts[0].json('history --outcome FAIL')).toMatchObject([{ reason: 'unreachable' }]);
});

test('where they disagree the later manifest decides, and the other host still runs the rest', async () => {
  const same = job('same', '2 9 * * *');
  const { hosts, minutes, calls, warnings } = await twoHosts(
    [job('daily', '0 9 * * *'), job('dropped', '1 9 * * *'), same],
    [job('daily', '5 9 * * *'), job('added', '3 9 * * *'), same],
  );
  await minutes('08:58', '09:06');
  expect([calls(), await warnings('09:06:30')]).toEqual([
    [['same 09:02'], ['added 09:03', 'daily 09:05']],
    ['manifest-differs'],
  ]);

  // A rollback is a change too.
  hosts[1].setManifest(hosts[0].read('dispatch.yaml'));
  await minutes('09:07', '09:08');
  expect([calls().flat().length, await warnings('09:08:30')]).toEqual([3, []]);
});

test.each([
  ["runs the other's slot, since its own is past", '09:01', {}, ['daily 09:05'], []],
  ['has missed one whose window has closed', '09:01', { misfire: { policy: 'skip' } }, [], ['job-missed']],
  ['does not repeat what the other has done', '09:06', {}, ['daily 09:05'], []],
])('a host that takes over %s', async (_, lastTick, more, expected, problems) => {
  const { hosts, minutes, calls } = await twoHosts(
    [job('daily', '0 9 * * *', more)],
    [job('daily', '5 9 * * *')],
  );
  await minutes('08:58', lastTick);
  await minutes('09:07', '09:11', [hosts[0]]);
  expect(calls().flat()).toEqual(expected);
  expect((await hosts[0].json('status', { at: '09:11:30' })).problems.map(({ code }) => code)).toEqual(
    problems,
  );
});

test('a job that only the newer host has is run late when that host comes back', async () => {
  const { hosts, minutes, calls } = await twoHosts(
    [job('a', '1h')],
    [job('a', '1h'), job('added', '5 9 * * *')],
  );
  await minutes('09:02', '09:03');
  hosts[1].api.stop();
  await minutes('09:04', '09:06');
  await hosts[1].api.restart();
  await minutes('09:07', '09:07');
  expect(calls()).toEqual([[], ['added 09:05']]);
});

test('a pause by either name holds on both while one has renamed the job, and only one of them alerts', async () => {
  const receiver = await useApi();
  const { hosts, minutes, calls } = await twoHosts([job('old')], [job('old')], {
    DISPATCH_ALERT_URL: receiver.url,
  });
  await minutes('09:00', '09:00');
  hosts[1].setManifest({ defaults: { retries: 0 }, jobs: [{ ...job('old'), name: 'new' }, job('broken')] });
  hosts[1].api.handle = ({ job }, response) => response.writeHead(job === 'broken' ? 500 : 200).end();
  await minutes('09:00', '09:01', hosts.toReversed());
  await hosts[0].run('pause old', { at: '09:01:30' });
  await minutes('09:02', '09:04');
  expect(
    calls()
      .flat()
      .filter((call) => call.startsWith('old')),
  ).toEqual(['old 09:00', 'old 09:01']);
  expect(receiver.requests.map(({ body }) => body)).toEqual([expect.stringContaining('broken is failing')]);
});

test('history says how late a run was, and on which host once there are several', async () => {
  const { project } = await setUpInProcess([job('a', '0 * * * *')]);
  for (const at of ['09:00:01', '10:07:30']) await project.tick(at);
  expect((await project.run('history')).stdout).toMatch(/^TIME +JOB +TRIGGER.*\n.* 7m late, .*\n(?!.*late)/);
  project.write('rename.cjs', "require('node:os').hostname = () => 'second';");
  await project.tick('11:00:01', { node: ['--require', project.path('rename.cjs')] });
  expect((await project.run('history')).stdout).toMatch(/^TIME +JOB +HOST.*\n.* a +second /);
});
