/** The dispatcher against the real guard, through a proxy that can lose things. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { stall, useDatabase } from '../support/fixtures.ts';
import { inProcess } from '../support/in-process.ts';
import { job } from '../support/project.ts';
import { passOn, startProxy } from '../support/proxy.ts';
import { clientOf, useRouter } from '../support/routed.ts';
import { useWatched } from '../support/watched.ts';
import { startWorker } from '../support/workers/start.ts';

const database = useDatabase();
const HOURLY = '0 * * * *';
const refusing = (status, error_code) => (_, response) =>
  response.writeHead(status).end(JSON.stringify({ ok: false, error: { error_code } }));

/** A guard in this process, with receipts in memory. Like `relay.mjs`, it leaves its handlers' work to `work`. */
async function startInMemory({ routes, destructive, work }) {
  const relay = () => async (request, response) => {
    const answer = await fetch(work + request.url);
    response.writeHead(answer.status).end(await answer.text());
  };
  const table = routes.map((route) => [
    route,
    { handler: relay(), destructive: destructive.includes(route) },
  ]);
  const { server } = await useRouter(Object.fromEntries(table), { receipts: 'memory' });
  return { port: server.address().port, kill: () => server.closeAllConnections() };
}

describe('behind the guard', () => {
  /**
   * `api` is where the handlers do their work, so it has a request for each start.
   * With a database for its `receipts`, the guard has a process of its own, and keeps them through a restart.
   */
  async function guarded(
    jobs,
    { routes = jobs.map(({ name }) => `GET /${name}`), destructive = [], receipts } = {},
  ) {
    const watched = await useWatched({ guard: {}, jobs });
    const { api, project } = watched;
    const settings = { routes, destructive, receipts, work: api.url };
    const start = () =>
      receipts ? startWorker('test/support/workers/relay.mjs', settings) : startInMemory(settings);
    let worker = await start();
    inProcess(project);
    const proxy = await startProxy(() => worker.port);
    onTestFinished(() => Promise.all([proxy.stop(), worker.kill()]));
    project.setEnv({ DEV_CRON_BASE_URL: proxy.url });
    const held = {};
    return {
      ...watched,
      proxy,
      /** The records that a tick wrote. */
      async records(time) {
        const from = project.log().length;
        await watched.tick(time);
        return project
          .log()
          .slice(from)
          .map(
            ({ job_name, reason, settled_by, message }) =>
              message ?? [job_name, reason, settled_by].join(' ').trim(),
          );
      },
      /** The caller of the next call is cut off once `until` has resolved. Gives that request. */
      cutNextCall(until = () => {}) {
        proxy.handle = async (request) => {
          if (!request.isCall) return passOn(request);
          proxy.handle = passOn;
          await until(Object.assign(held, request));
          request.reply();
        };
        return held;
      },
      async restart() {
        await worker.kill();
        worker = await start();
      },
      receiptIs: (state) =>
        expect
          .poll(() => clientOf(proxy.url).receipt(held.headers['idempotency-key']))
          .toMatchObject({ state }),
    };
  }

  test('a call that is cut off keeps its lane, and is settled when its handler has passed', async () => {
    const jobs = [job('slow', HOURLY, { expect: { body_contains: 'x' } }), job('next', HOURLY)];
    const { api, project, records, cutNextCall, receiptIs, problems, messages } = await guarded(jobs);
    const gate = stall(api, 'slow');
    cutNextCall(({ forward }) => forward() && gate.reached());
    expect(await records('10:00:01')).toEqual(['slow connection-lost', 'next already-running']);
    expect(messages.join()).toContain('no receipt has settled it');
    expect(await records('10:01:01')).toEqual(['next already-running']);
    gate.release();
    await receiptIs('passed');
    expect(await records('10:02:01')).toEqual(['slow ok receipt', 'next ok']);
    expect([await records('10:03:01'), api.jobs(), await problems()]).toEqual([[], ['slow', 'next'], []]);
    const [first, settled] = project.log().filter(({ job_name }) => job_name === 'slow');
    expect(settled).toMatchObject({ run_id: first.run_id, http_status: 200, attempts: 1 });
    expect(settled.error).toContain('expect.body_contains was not checked');
  });

  test('a lost reply is settled as it would have been evaluated', async () => {
    const { api, project, records, cutNextCall } = await guarded([
      job('a', HOURLY, { expect: { status: [200, 404] } }),
    ]);
    const status = (code) => (_, response) => response.writeHead(code).end();
    const replies = [
      refusing(500, 'DB_DOWN'),
      refusing(200, undefined),
      status(502),
      status(404),
      status(201),
    ];
    for (const [index, handle] of replies.entries()) {
      api.handle = handle;
      cutNextCall(({ forward }) => forward());
      await records(`1${index}:00:01`);
      await records(`1${index}:01:01`);
    }
    const settled = project.log().filter(({ settled_by }) => settled_by);
    expect(settled.map(({ reason, http_status, error_code }) => [reason, http_status, error_code])).toEqual([
      ['api-error', 500, 'DB_DOWN'],
      ['api-error', 200, null],
      ['http-status', 502, null],
      ['ok', 404, null],
      ['http-status', 201, null],
    ]);
  });

  test('a request that was lost is sent again, and starts nothing if it arrives after all', async () => {
    const { api, project, records, cutNextCall } = await guarded([job('a', HOURLY)]);
    const first = cutNextCall();
    expect(await records('10:00:01')).toEqual(['a connection-lost']);
    expect(await records('10:01:01')).toEqual(['a unreachable receipt', 'a ok']);
    expect([(await first.forward()).headers['x-dispatch-receipt'], api.jobs()]).toEqual(['replay', ['a']]);
    expect(await project.json('history')).toMatchObject([
      { reason: 'ok', attempts: 2, settled_by: null },
      { error_code: 'NO_RECEIPT', attempts: 1, state: 'passed' },
    ]);
  });

  test('one whose window has closed is missed, until it arrives after all', async () => {
    const { api, records, cutNextCall, problems, messages } = await guarded([
      job('a', HOURLY, { misfire: { window: '5m' } }),
    ]);
    const first = cutNextCall();
    await records('10:00:01');
    expect([await records('10:10:01'), api.jobs()]).toEqual([['a unreachable receipt'], []]);
    expect(await problems()).toContain('job-missed');
    expect(messages.join()).not.toContain('is down');
    await first.forward();
    expect([await records('10:11:01'), await problems()]).toEqual([['a ok receipt'], []]);
  });

  test('a handler that dies with its API is abandoned, and only backfill --again starts it again', async () => {
    const { api, project, records, cutNextCall, restart, receiptIs, status } = await guarded(
      [job('a', HOURLY)],
      { receipts: await database.create() },
    );
    const gate = stall(api, 'a');
    const first = cutNextCall(({ forward }) => forward() && gate.reached());
    await records('10:00:01');
    await restart();
    await receiptIs('abandoned');
    expect([await records('10:01:01'), await records('10:02:01')]).toEqual([['a abandoned receipt'], []]);
    expect([(await first.forward()).status, api.jobs()]).toEqual([409, ['a']]);
    expect((await status()).problems).toMatchObject([
      { code: 'job-failed', error_code: 'CRON_RUN_ABANDONED' },
    ]);

    gate.release();
    const backfill = (...flags) =>
      project.run(['backfill', 'a', '--from', '2026-03-10 10:00', ...flags], { at: '10:05:00' });
    await backfill();
    expect(api.jobs()).toEqual(['a']);
    expect([(await backfill('--again')).code, api.jobs()]).toEqual([0, ['a', 'a']]);
  });

  test("a clock that is set back confuses no rerun's receipt with the one before", async () => {
    const { api, project, records, cutNextCall, setClock } = await guarded([job('a', '0 10 * * *')]);
    const rerunAt = (time) => {
      setClock(time);
      return project.run(['backfill', 'a', '--from', '2026-03-10 10:00', '--again']);
    };
    await records('10:00:01');
    await rerunAt('10:30:00');
    cutNextCall();
    await rerunAt('10:28:00');
    expect(await records('10:29:01')).toEqual(['a unreachable receipt']);

    cutNextCall(({ forward }) => setClock('10:38:00') && forward());
    await rerunAt('10:40:00');
    expect([await records('10:39:01'), api.jobs()]).toEqual([['a ok receipt'], ['a', 'a', 'a']]);
  });

  test('a guard that has lost its receipts settles nothing', async () => {
    const { api, records, cutNextCall, restart } = await guarded([job('a', HOURLY)]);
    cutNextCall(({ forward }) => forward());
    await records('10:00:01');
    await restart();
    expect([await records('10:01:01'), api.jobs()]).toEqual([[], ['a']]);
  });

  test('if it loses them just before a call, a first attempt stays pending and a resend stays unknown', async () => {
    const { api, proxy, records, cutNextCall, restart } = await guarded([job('a', HOURLY)]);
    const forgetBefore = (isDue) => {
      proxy.handle = async (request) => {
        if (isDue(request)) await restart();
        passOn(request);
      };
    };
    forgetBefore(({ isCall }) => isCall);
    expect(await records('10:00:01')).toEqual(['a unguarded']);
    cutNextCall(({ forward }) => forward());
    await records('10:01:01');
    expect(await records('10:02:01')).toEqual(['a ok receipt']);

    cutNextCall();
    await records('11:00:01');
    forgetBefore(({ url }) => url === '/_dispatch');
    expect(await records('11:01:01')).toEqual(['a unreachable receipt', 'a connection-lost']);
    expect([await records('11:02:01'), api.jobs()]).toEqual([[], ['a']]);
  });

  test("an idempotent job's retry starts its handler again, once though it arrives twice", async () => {
    const { api, proxy, records } = await guarded([job('a', HOURLY, { idempotent: true, retries: 1 })]);
    api.handle = (_, response) => response.writeHead(api.requests.length === 1 ? 503 : 200).end();
    proxy.handle = (request) => request.forward().then(() => passOn(request));
    expect([await records('10:00:01'), api.jobs()]).toEqual([['a ok receipt'], ['a', 'a']]);
  });

  test("verify shows no path secret, be it short or other than the env file's", async () => {
    const jobs = [job('a', HOURLY, { path: `/a/\${KEY}` })];
    const { project } = await guarded(jobs, { routes: ['POST /a/sesame', 'GET /a/former', 'GET /b/sesame'] });
    project.setManifest({ guard: {}, secrets: ['KEY'], jobs });
    project.setEnv({ KEY: 'sesame' });
    expect((await project.json('verify')).guards[0].unused.map(({ path }) => path)).toEqual([
      `/a/\${KEY}`,
      `/a/\${KEY}`,
      '/b/[redacted]',
    ]);
  });

  test('verify names what differs, and a job that is not on the list is not called', async () => {
    const jobs = [job('a?x=1', HOURLY, { name: 'a' }), job('absent', HOURLY), job('wipe', '0 0 1 1 *')];
    const { api, project, records } = await guarded(jobs, {
      routes: ['GET /a', 'POST /absent', 'GET /wipe'],
      destructive: ['GET /wipe'],
    });
    const { code, stdout } = await project.run('verify --json');
    const [{ problems, unused, keeps_receipts }] = JSON.parse(stdout).guards;
    expect([code, keeps_receipts, api.requests]).toEqual([1, true, []]);
    expect(problems.map(({ job_name, code }) => `${job_name} ${code}`)).toEqual([
      'absent unguarded',
      'wipe destructive-differs',
    ]);
    expect(unused).toEqual([{ method: 'POST', path: '/absent', destructive: false }]);
    expect([await records('10:00:01'), await records('10:01:01')]).toEqual([
      ['a ok', 'absent unguarded'],
      ['absent unguarded'],
    ]);
    expect(api.requests.map(({ url }) => url)).toEqual(['/a?x=1']);
  });
});
