import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useReleasedStore } from '../store/fixture.ts';
import { setUp, stall, useDatabase, usePostgres } from '../support/fixtures.ts';
import { inTurn, setUpInProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';

const database = useDatabase();
const postgres = usePostgres();

async function shared(jobs) {
  return setUpInProcess(jobs, { DISPATCH_STORE_URL: await database.create() });
}

test.each([
  ['MySQL', database],
  ['PostgreSQL', postgres],
])(
  'hosts that start together on an empty %s call each slot once, and share their controls',
  async (_, server) => {
    const { api, project } = await setUp([job('a'), job('b', '1m', { lane: 'other' })], {
      DISPATCH_STORE_URL: await server.create(),
    });
    const hosts = ['one', 'two', 'three'].map((name) => `--runtime-dir ${name}`);
    const results = await Promise.all(
      hosts.map((host) => project.run(`--quiet ${host}`, { at: '10:00:01' })),
    );
    expect([results, api.jobs().sort()]).toEqual([
      hosts.map(() => ({ code: 0, stdout: '', stderr: '' })),
      ['a', 'b'],
    ]);
    await project.run(`pause a ${hosts[0]}`, { at: '10:00:30' });
    expect((await project.run(hosts[1], { at: '10:01:01' })).stdout).toContain('SKIP  a  paused');
    expect(existsSync(project.path('one/dispatch.db'))).toBe(false);
  },
);

test('losing the connection that holds the lane ends the round, and the slot is not sent again', async () => {
  const { api, project } = await shared([job('a', '0 10 * * *'), job('b', '0 10 * * *')]);
  const call = stall(api, 'a');
  const tick = project.run([], { at: '10:00:01' });
  await call.reached();
  // One of an earlier test may be closing by itself.
  for (const id of await database.sessions()) await database.endSession(id).catch(() => {});
  expect([(await tick).code, api.jobs()]).toEqual([1, ['a']]);
  expect(await project.tick('10:01:01')).toEqual(['a FAIL interrupted', 'b PASS ok']);
});

test('while the store is down nothing runs, and the tick, its log and status say so', async () => {
  const { api, project } = await shared([job('a')]);
  await database.kill();
  const [tick, status] = [await project.run([], { at: '10:00:01' }), await project.json('status')];
  await database.start();
  expect([tick, api.requests, project.log()]).toMatchObject([
    { code: 1, stderr: expect.stringContaining('Nothing runs') },
    [],
    [{ event: 'error' }],
  ]);
  expect(status.problems).toMatchObject([{ code: 'store-unavailable' }]);
});

test('store copy loses nothing and repeats nothing, and neither store can be used out of turn', async () => {
  const { api, project } = await setUpInProcess({
    defaults: { retries: 0 },
    jobs: [job('a'), job('pending', '1 10 * * *'), job('한글', '1m', { path: '/k' })],
  });
  await project.tick('10:00:01');
  for (const words of ['pause 한글 --note 😀', 'blackout add 2026-05-01', 'policy a --mode always'])
    await project.run(words, { at: '10:00:30' });
  api.stop();
  await project.tick('10:01:01');
  await api.restart();
  const everything = () =>
    inTurn(['history', 'audit', 'blackout list', 'list', 'status'], (words) =>
      project.json(words, { at: '10:01:30' }),
    );
  const before = await everything();

  const url = await database.create();
  project.setEnv({ DISPATCH_STORE_URL: url });
  expect(await project.run([], { at: '10:01:20' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('store copy'),
  });
  expect(await project.json('store copy')).toMatchObject({ copied: true, rows: { job_runs: 5, audit: 3 } });
  // Until a tick has worked, status also shows the one that was refused.
  before.at(-1).problems.unshift({ code: 'tick-failing' });
  expect([await project.json('store copy'), await everything()]).toMatchObject([{ copied: false }, before]);
  expect(await project.tick('10:01:40')).toEqual(['a PASS ok', 'pending PASS ok']);
  expect(await project.tick('10:00:50')).toEqual([]);

  project.setEnv({ DISPATCH_STORE_URL: undefined });
  expect(await project.run([], { at: '10:02:01' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('was copied to MySQL'),
  });
});

test("a second host's store is merged into the first's", async () => {
  const { project } = await setUpInProcess([job('a')]);
  const hosts = [
    ['one', '10:00:01'],
    ['two', '10:05:01'],
  ];
  for (const [host, at] of hosts)
    for (const words of ['--once', 'blackout add 2026-05-01'])
      await project.run(`${words} --runtime-dir ${host}`, { at });
  project.setEnv({ DISPATCH_STORE_URL: await database.create() });
  for (const [host] of hosts) await project.run(`store copy --runtime-dir ${host}`);
  expect([
    (await project.json('history')).length,
    (await project.json('blackout list')).length,
    await project.tick('10:05:30'),
  ]).toEqual([2, 2, []]);
});

test.each([
  ['one', 'two', 'MySQL', database],
  ['two', 'one', 'PostgreSQL', postgres],
])(
  'when %s is copied before %s into %s, no slot that either has called is called again',
  async (first, second, _, server) => {
    const order = [first, second];
    const all = { misfire: { policy: 'run-all' } };
    const { api, project } = await setUpInProcess({
      defaults: { retries: 0 },
      jobs: [job('a', '* * * * *', all)],
    });
    const tick = (host, at) => project.run(`--once --runtime-dir ${host}`, { at });
    const slots = () =>
      api.requests.splice(0).map(({ headers }) => headers['x-dispatch-scheduled-at'].slice(11, 16));
    await tick('one', '10:00:01');
    await tick('two', '10:02:01');
    api.stop();
    // Each has a backlog, and that of the first holds the slot that the second has called.
    for (const [host, at] of [
      ['one', '10:05:01'],
      ['one', '10:05:30'],
      ['two', '10:06:01'],
    ])
      await tick(host, at);
    await api.restart();
    expect(slots()).toEqual(['10:00', '10:02']);

    project.setEnv({ DISPATCH_STORE_URL: await server.create() });
    for (const host of order) await project.json(`store copy --runtime-dir ${host}`);
    const attempts = await project.json('history');
    await tick('one', '10:07:01');
    expect(slots()).toEqual(['10:01', '10:03', '10:04', '10:05', '10:06', '10:07']);
    expect(attempts.map(({ scheduled_at, outcome }) => `${scheduled_at.slice(11, 16)} ${outcome}`)).toEqual(
      order
        .toReversed()
        .flatMap((host) =>
          host === 'one' ? ['10:01 FAIL', '10:01 FAIL', '10:00 PASS'] : ['10:03 FAIL', '10:02 PASS'],
        ),
    );
  },
);

test('a former name and a restore that no tick has met go with the copy', async () => {
  const { api, project } = await setUpInProcess([job('old', '* * * * *', { path: '/a' })]);
  await project.tick('10:00:01');
  for (const [name, at] of [
    ['former', '10:00:10'],
    ['a', '10:00:20'],
  ]) {
    project.setManifest([job(name, '* * * * *', { path: '/a' })]);
    await project.tick(at);
  }
  await project.run('store backup backup.db');
  await project.run('store restore backup.db', { at: '10:01:10' });
  project.setEnv({ DISPATCH_STORE_URL: await database.create() });
  await project.json('store copy');
  expect([await project.tick('10:01:30'), api.jobs()]).toEqual([['a FAIL restored'], ['a']]);
  expect(await project.json('history former')).toHaveLength(2);
});

test('a local store of an older release is not left behind, and is copied once a tick has upgraded it', async () => {
  const { project } = await useReleasedStore('1.0.0');
  const DISPATCH_STORE_URL = await database.create();
  project.setEnv({ DISPATCH_STORE_URL });
  expect([await project.run('--once'), await project.run('store copy')]).toMatchObject([
    { code: 2, stderr: expect.stringContaining('has not been copied') },
    { code: 2, stderr: expect.stringContaining('let one tick upgrade') },
  ]);
  project.setEnv({ DISPATCH_STORE_URL: undefined });
  await project.tick('10:03:30');
  project.setEnv({ DISPATCH_STORE_URL });
  expect([await project.json('store copy'), await project.tick('10:03:35')]).toMatchObject([
    { copied: true },
    [],
  ]);
});

test('store copy --to takes a store from engine to engine and back to SQLite, and leaves none behind in use', async () => {
  const { api, project } = await setUpInProcess([job('a'), job('한글', '1m', { path: '/k' })]);
  await project.tick('10:00:01');
  await project.run('pause 한글 --note 😀', { at: '10:00:30' });
  const urls = {
    FIRST: await postgres.create(),
    SECOND: await database.create(),
    THIRD: await postgres.create(),
  };
  project.setEnv(urls);
  const refusalOf = async (words) => (await project.run(words, { at: '10:00:40' })).stderr;

  for (const [index, to] of ['FIRST', 'SECOND', 'THIRD', 'sqlite'].entries()) {
    expect(await project.json(`store copy --to ${to}`)).toMatchObject({ copied: true });
    if (to === 'THIRD') {
      expect(await refusalOf('--once')).toContain('was copied to PostgreSQL');
      expect(await refusalOf('store copy --to sqlite')).toContain('is out of date');
    }
    project.setEnv({ DISPATCH_STORE_URL: urls[to] });
    if (to === 'THIRD') {
      expect(await refusalOf('store copy --to THIRD')).toContain('this very store');
      expect(await refusalOf('store copy --to FIRST')).toContain('Name an empty database');
      await project.run('blackout add 2026-05-01');
    }
    expect(await project.tick(`10:0${index + 1}:01`)).toContain('a PASS ok');
  }
  expect([await project.tick('10:04:30'), api.jobs()]).toEqual([[], ['a', 'k', 'a', 'a', 'a', 'a']]);
  expect(await project.json('history a')).toHaveLength(5);
  expect(await project.json('audit')).toMatchObject([{ action: 'blackout-add' }, { after: { note: '😀' } }]);
});
