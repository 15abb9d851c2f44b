import { readdirSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { MIGRATIONS, tablesOf } from '../../src/store/schema/migrations.ts';
import { cronTick } from '../support/cron-line.ts';
import { setUp, useApi, useDatabase, useProject } from '../support/fixtures.ts';
import { BIN, job, ROOT } from '../support/project.ts';
import { buildRelease, deploy } from '../support/release.ts';
import { readTables } from '../support/tables.ts';

const database = useDatabase();
let firstRelease;
beforeAll(async () => {
  firstRelease = await buildRelease('1.0.0');
});

const MANIFEST = {
  defaults: { retries: 0 },
  jobs: [
    job('minutely'),
    job('owed', '3,6 10 * * *'),
    job('failing', '2,5 10 * * *'),
    job('일시정지', '* * * * *', { path: '/paused' }),
    job('blackedOut'),
    job('overridden'),
  ],
};
const QUESTIONS = ['history --limit 200', 'audit', 'blackout list', 'policy overridden'];

/** A host that runs 1.0.0 from its crontab, with controls of each kind, an owed slot and an alert that waits. */
async function useHost(engine) {
  const url = engine === 'mysql' ? await database.create() : undefined;
  const receiver = await useApi((_, response) => response.end('ok'));
  const { api, project } = await setUp(MANIFEST, {
    DISPATCH_STORE_URL: url,
    DISPATCH_ALERT_URL: receiver.url,
  });
  const host = {
    api,
    project,
    tables: () => readTables(project, url),
    async must(at, ...commands) {
      for (const words of commands) {
        const { code, stderr } = await project.run(words, { at });
        expect(code, `${words}: ${stderr}`).toBe(0);
      }
    },
    answers: (at) => Promise.all(QUESTIONS.map((words) => project.json(words, { at }))),
    /** Runs the crontab's line, and gives its calls, each with its slot, and what it alerted. */
    async tick(at) {
      const [called, told] = [api.requests.length, receiver.requests.length];
      const { output } = await cronTick(project, at);
      const slotOf = ({ job, headers }) => `${job} ${headers['x-dispatch-scheduled-at'].slice(11, 16)}`;
      const alerts = receiver.requests.slice(told).map(({ body }) => JSON.parse(body).text);
      return { calls: api.requests.slice(called).map(slotOf), alerts: alerts.join('\n'), output };
    },
    /** A job fails while nobody can be told, and in the next minute the API is down too. */
    async meetTrouble(failsAt, isDownAt) {
      const { handle } = api;
      api.handle = ({ job }, response) => response.writeHead(job === 'failing' ? 500 : 200).end();
      receiver.stop();
      expect((await host.tick(failsAt)).calls).toContain(`failing ${failsAt.slice(0, 5)}`);
      api.handle = handle;
      api.stop();
      await host.tick(isDownAt);
      await Promise.all([api.restart(), receiver.restart()]);
      const { dispatch_alerts, dispatch_pending } = await host.tables();
      expect(dispatch_alerts.map(({ data }) => JSON.parse(data).job_name)).toContain('failing');
      expect(dispatch_pending).toContainEqual(expect.objectContaining({ job_name: 'owed', state: 'owed' }));
    },
  };
  deploy(project, firstRelease);
  await host.must(
    '10:01:30',
    'install',
    'pause 일시정지 --note 점검',
    'blackout add 2026-03-10 --job blackedOut',
    'policy overridden --days sat',
  );
  await host.meetTrouble('10:02:01', '10:03:01');
  return host;
}

describe.each(['sqlite', 'mysql'])('on %s', (engine) => {
  test('a host goes from 1.0.0 to this release, back and on again, and no slot is lost or repeated', async () => {
    const host = await useHost(engine);
    const switchTo = async (release, at) => {
      const before = await host.answers(at);
      deploy(host.project, release);
      const after = await host.answers(at);
      // This release may show more fields than 1.0.0.
      if (release === ROOT) expect(after).toMatchObject(before);
      else expect(before).toMatchObject(after);
    };

    await switchTo(ROOT, '10:03:20');
    expect(await host.tick('10:03:30')).toMatchObject({
      calls: ['minutely 10:03', 'owed 10:03'],
      alerts: expect.stringContaining('failing is failing'),
    });
    expect((await host.tick('10:04:01')).calls).toEqual(['minutely 10:04']);
    await host.must('10:04:30', 'install', 'pause minutely', 'resume 일시정지', '--job failing');
    await host.meetTrouble('10:05:01', '10:06:01');

    await switchTo(firstRelease, '10:06:20');
    expect(await host.tick('10:06:30')).toMatchObject({
      calls: ['owed 10:06', 'paused 10:06'],
      alerts: expect.stringContaining('failing'),
    });
    await host.must('10:06:40', 'resume minutely');
    expect((await host.tick('10:07:01')).calls).toEqual(['minutely 10:07', 'paused 10:07']);

    await switchTo(ROOT, '10:07:20');
    expect(await host.tick('10:07:30')).toMatchObject({ calls: [], output: '' });
    expect((await host.tick('10:08:01')).calls).toEqual(['minutely 10:08', 'paused 10:08']);
    const { problems } = await host.project.json('status', { at: '10:08:30' });
    expect(problems).toMatchObject([{ code: 'job-failed', job_name: 'failing' }]);
  });

  test('a migration that is killed before any one of its statements loses nothing, to either release', async () => {
    const host = await useHost(engine);
    const { project } = host;
    const at = '10:03:30';
    const ask = (bin) => Object.assign(project, { bin }).json('history', { at });
    const [firstBin, history] = [project.bin, await ask(project.bin)];
    let tables = await host.tables();
    const { dispatch_meta, ...rows } = tables;
    const formatOf = () => Number(tables.dispatch_meta.find(({ name }) => name === 'format').value);

    // Each attempt starts from what the last one left, and gets one statement further.
    let kills = 0;
    while (formatOf() < MIGRATIONS.length) {
      project.bin = BIN;
      const node = ['--require', `${ROOT}test/support/kill-at-statement.cjs`];
      const killed = await project.start(['--once'], { at, node, env: { TEST_KILL_AT: ++kills } });
      expect(killed.signal).toBe('SIGKILL');
      const before = tables;
      tables = await host.tables();
      if (isDeepStrictEqual(tables, before)) continue;
      expect(tables).toMatchObject(rows);
      expect(await Promise.all([ask(firstBin), ask(BIN)])).toMatchObject([history, history]);
    }
    expect(kills).toBeGreaterThan(tablesOf(MIGRATIONS.slice(1)).length);

    deploy(project, ROOT);
    expect(await host.tick(at)).toMatchObject({
      calls: ['minutely 10:03', 'owed 10:03'],
      alerts: expect.stringContaining('failing is failing'),
    });
  });
});

test("1.0.0's manifests are as valid as they were, and plan the same calls", async () => {
  const names = readdirSync(`${firstRelease}/manifests`);
  expect(names).toHaveLength(4);
  for (const name of names) {
    const text = readFileSync(`${firstRelease}/manifests/${name}`, 'utf8');
    const project = useProject(text, {});
    const ask = (words) =>
      project.json(`${words} --env dispatch.env --runtime-dir .runtime`, { at: '10:00:30' });
    const answers = async (bin) => {
      project.bin = bin;
      return Promise.all(['validate --strict', 'next --count 30 --from 2026-02-13T23:00'].map(ask));
    };
    const before = await answers(`${firstRelease}/bin/dispatch`);
    expect(before[0].ok, JSON.stringify(before[0])).toBe(true);
    expect(await answers(BIN)).toMatchObject(before);
  }
});
