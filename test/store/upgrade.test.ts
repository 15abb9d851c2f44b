/** The released builds themselves, and then this one, on one store. */
import { copyFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cronTick } from '../support/cron-line.ts';
import { stall, useApi, useDatabase } from '../support/fixtures.ts';
import { inTurn, setUpInProcess } from '../support/in-process.ts';
import { BIN, job, ROOT } from '../support/project.ts';
import { buildRelease, deploy } from '../support/release.ts';
import { formatOf, readTables } from '../support/tables.ts';
import { IS_THOROUGH } from './fixture.ts';

const database = useDatabase();

const MANIFEST = {
  defaults: { retries: 0 },
  jobs: [
    job('minutely'),
    job('pending', '3 10 * * *'),
    job('failing', '2 10 * * *'),
    job('일시정지', '* * * * *', { path: '/paused' }),
    job('blackedOut'),
    job('overridden'),
  ],
};

/** A host that has a release in its crontab. */
async function useHost(release, engine, manifest = MANIFEST) {
  const url = engine === 'mysql' ? await database.create() : undefined;
  const receiver = await useApi((_, response) => response.end('ok'));
  const { api, project } = await setUpInProcess(manifest, {
    DISPATCH_STORE_URL: url,
    DISPATCH_ALERT_URL: receiver.url,
  });
  const old = await buildRelease(release);
  const host = {
    api,
    receiver,
    project,
    old,
    format: async () => formatOf(await readTables(project, url)),
    tables: () => readTables(project, url),
    deploy(release) {
      deploy(project, release);
      // The line runs the copy. Commands can run in this process.
      if (release === ROOT) project.bin = BIN;
    },
    async must(at, ...commands) {
      for (const words of commands) {
        const { code, stderr } = await project.run(words, { at });
        expect(code, `${words}: ${stderr}`).toBe(0);
      }
    },
    /** Runs the crontab's line, and gives its calls, each with its slot, and what it alerted. */
    async tick(at) {
      const called = api.requests.length;
      const alerted = receiver.requests.length;
      const { code, output } = await cronTick(project, at);
      const slotOf = ({ job, headers }) => `${job} ${headers['x-dispatch-scheduled-at'].slice(11, 16)}`;
      const alerts = receiver.requests.slice(alerted).map(({ body }) => JSON.parse(body).text);
      return { calls: api.requests.slice(called).map(slotOf), alerts: alerts.join('\n'), code, output };
    },
  };
  host.deploy(old);
  await host.must('10:01:30', 'install');
  return host;
}

/** The sample gives each test both releases and both engines, and has every pair in one of the two tests. */
const CROSSED = [
  ['1.0.0', 'mysql'],
  ['1.1.0', 'sqlite'],
];
const STRAIGHT = [
  ['1.0.0', 'sqlite'],
  ['1.1.0', 'mysql'],
];
const sample = (pairs) => (IS_THOROUGH ? [...CROSSED, ...STRAIGHT] : pairs);

describe.each(sample(CROSSED))('from %s on %s', (release, engine) => {
  test('a deploy that is aborted leaves it working, and a tick migrates, goes on and stops it', async () => {
    const host = await useHost(release, engine);
    const { api, receiver, project } = host;
    await host.must('10:01:40', 'pause 일시정지 --note 점검');
    const format = await host.format();

    host.deploy(ROOT);
    await host.must('10:01:50', 'validate', 'diff dispatch.yaml', 'hold -- true');
    await host.must('10:01:50', 'blackout add 2026-03-10 --job blackedOut', 'policy overridden --days wed');
    expect(await project.run('--job minutely', { at: '10:01:50' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('The next tick of this release upgrades it'),
    });
    project.setManifest({ ...MANIFEST, unknown: true });
    const refused = await host.tick('10:01:55');
    expect([refused.alerts.split('\n'), await host.format()]).toEqual([
      [expect.stringContaining('refused')],
      format,
    ]);
    project.setManifest(MANIFEST);

    // A job fails while nobody can be alerted, and in the next minute the API is down too.
    host.deploy(host.old);
    const { handle } = api;
    api.handle = ({ job }, response) => response.writeHead(job === 'failing' ? 500 : 200).end();
    receiver.stop();
    expect((await host.tick('10:02:01')).calls).toEqual(['minutely 10:02', 'failing 10:02']);
    api.handle = handle;
    api.stop();
    await host.tick('10:03:01');
    await Promise.all([api.restart(), receiver.restart()]);

    host.deploy(ROOT);
    expect(await host.tick('10:03:30')).toMatchObject({
      calls: ['minutely 10:03', 'pending 10:03'],
      alerts: expect.stringContaining('failing is failing'),
    });
    host.deploy(host.old);
    expect(await host.tick('10:04:01')).toMatchObject({
      calls: [],
      output: expect.stringContaining('Upgrade it'),
    });
    host.deploy(ROOT);
    expect((await host.tick('10:04:30')).calls).toEqual(['minutely 10:04']);
    const { problems } = await project.json('status', { at: '10:04:40' });
    expect(problems).toMatchObject([{ code: 'job-failed', job_name: 'failing' }]);
  });
});

describe.each(sample(STRAIGHT))('from %s on %s', (release, engine) => {
  test('the migration waits for every lane that the store knows, and a tick that was waiting then calls nothing', async () => {
    const host = await useHost(release, engine, [job('slow', '* * * * *', { lane: 'old' })]);
    const { api, project } = host;
    const call = stall(api, 'slow');
    const calling = project.run('--once', { at: '10:02:01' });
    await call.reached();
    const waiting = project.start(['--once'], {
      at: '10:03:01',
      node: ['--require', `${ROOT}test/support/stop-before-lock.cjs`],
    });
    await expect.poll(() => readFileSync(`/proc/${waiting.pid}/stat`, 'utf8')).toContain(') T ');

    project.write('new.yaml', JSON.stringify({ name: 'dispatch', jobs: [job('slow')] }));
    project.bin = BIN;
    const tick = (wait) =>
      project.run(`--once --manifest new.yaml --env dispatch.env --runtime-dir .runtime --wait ${wait}`, {
        at: '10:02:30',
      });
    expect(await tick('1s')).toMatchObject({ stderr: expect.stringContaining('Lane old is busy') });
    const migrating = tick('1m');
    call.release();
    expect([await calling, await migrating]).toMatchObject([{ code: 0 }, { code: 0 }]);

    waiting.kill('SIGCONT');
    expect([(await waiting).exitCode, api.jobs()]).toEqual([1, ['slow']]);
    expect(await project.json('history')).toMatchObject([{ state: 'passed' }]);
  });
});

test('the copy that is kept aside is a store that the older release goes on with', async () => {
  const host = await useHost('1.1.0', 'sqlite', [job('a')]);
  const { project } = host;
  await host.tick('10:02:01');
  host.deploy(ROOT);
  const { stderr } = await project.run('--once', { at: '10:02:30' });
  expect(stderr).toMatch(/from format 2 to 3.*kept in .*dispatch\.format-2\.db.*now has format 3/s);

  rmSync(project.path('.runtime/dispatch.db'));
  copyFileSync(project.path('.runtime/dispatch.format-2.db'), project.path('.runtime/dispatch.db'));
  host.deploy(host.old);
  expect([(await host.tick('10:02:40')).calls, (await host.tick('10:03:01')).calls]).toEqual([
    [],
    ['a 10:03'],
  ]);
});

test('install under a hold leaves the migration to the first tick', async () => {
  const host = await useHost('1.1.0', 'sqlite', [job('a')]);
  deploy(host.project, ROOT);
  const words = ['hold', '--', process.execPath, host.project.bin, 'install'];
  expect([await host.project.run(words), await host.format()]).toMatchObject([
    { code: 0, stderr: expect.stringContaining('the first tick will upgrade it') },
    2,
  ]);
});

test("1.0.0's manifests are as valid as they were, and plan the same calls", async () => {
  const firstRelease = await buildRelease('1.0.0');
  const names = readdirSync(`${firstRelease}/manifests`);
  expect(names).toHaveLength(4);
  for (const name of names) {
    const text = readFileSync(`${firstRelease}/manifests/${name}`, 'utf8');
    const { project } = await setUpInProcess(
      text,
      {},
      text.includes('environment: production') ? 'CRON_' : 'DEV_CRON_',
    );
    const ask = (words) =>
      project.json(`${words} --env dispatch.env --runtime-dir .runtime`, { at: '10:00:30' });
    const answers = async (bin) => {
      project.bin = bin;
      return inTurn(['validate --strict', 'next --count 30 --from 2026-02-13T23:00'], ask);
    };
    const before = await answers(`${firstRelease}/bin/dispatch`);
    expect(before[0].ok, JSON.stringify(before[0])).toBe(true);
    // The changelog's step, for a weekly job that is to go on skipping holidays.
    project.setManifest(text.replace('"0 16 * * fri"', '$&\n    schedule_policy: { roll: none }'));
    expect(await answers(BIN)).toMatchObject(before);
  }
});
