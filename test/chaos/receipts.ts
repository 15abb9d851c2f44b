/** Promise 8: two workers on MariaDB behind a proxy that drops, delays and repeats, while processes are killed. */
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { run, startDatabase } from '../../ops/demo/database.ts';
import { createProject, job, seoul, TOKEN } from '../support/project.ts';
import { passOn, startProxy } from '../support/proxy.ts';
import { startWorker } from '../support/workers/start.ts';
import { MINUTE, seeded } from './arena.ts';
import { tallyReceipts } from './receipts-tally.ts';

const [FROM, PERIOD, TIMEOUT] = [seoul('10:00:00'), 4 * MINUTE, 500];
const JOBS = Array.from({ length: 48 }, (_, index) =>
  job(`j${index}`, '*/4 * * * *', { lane: `l${index % 8}` }),
);
const DEFAULTS = { retries: 0, timeout: `${TIMEOUT}ms`, schedule_policy: { mode: 'always' } };

/** A round is a minute and a tick. It goes on until `size` faults have landed. */
export async function receipts(size) {
  const database = await startDatabase();
  const url = await database.create();
  await run(
    url,
    `CREATE TABLE starts (id SERIAL, job VARCHAR(9), slot BIGINT, pid INT, started_at BIGINT, ended_at BIGINT,
       outcome VARCHAR(9))`,
  );
  const random = seeded(20_260_925);
  const pick = (choices) => choices[Math.floor(random(choices.length))];
  const newWorker = () =>
    startWorker('test/chaos/receipts-worker.mjs', { url, jobs: JOBS.map(({ name }) => name) });
  const workers = [await newWorker(), await newWorker()];
  const proxy = await startProxy(() => pick(workers).port);
  const project = createProject(
    { guard: {}, defaults: DEFAULTS, jobs: JOBS },
    { DEV_CRON_BASE_URL: proxy.url, DEV_CRON_TOKEN: TOKEN },
  );

  const [faults, killed, late] = [{}, [], new Set()];
  let [round, landed] = [0, 0];
  const note = (fault) => {
    faults[fault] = (faults[fault] ?? 0) + 1;
    landed++;
  };
  const tick = () =>
    project.start(['--once', '--quiet'], { skew: FROM + round * MINUTE + 1000 - Date.now() });
  const later = (rounds, forward) => late.add({ round: round + 1 + Math.floor(random(rounds)), forward });
  const deliver = (upTo) => {
    const due = [...late].filter((each) => each.round <= upTo && late.delete(each));
    return Promise.all(due.map(({ forward }) => sleep(random(500)).then(forward)));
  };
  const toCalls = {
    'requests dropped': ({ reply }) => random(4) < 1 || reply(),
    'requests delayed': ({ forward, reply }) => later(6, forward) && (random(4) < 1 || reply()),
    'requests repeated': (request) => Promise.all([sleep(random(8)).then(request.forward), passOn(request)]),
    'requests repeated late': (request) => later(3, request.forward) && passOn(request),
    'replies dropped': ({ forward, reply }) =>
      forward().then(() => reply(pick([undefined, { status: 504 }]))),
    'replies delayed': ({ forward, reply }) =>
      forward().then((answer) => sleep(random(2 * TIMEOUT)).then(() => reply(answer))),
    'replies repeated': ({ forward, reply, repeat }) =>
      forward().then((answer) => (answer ? repeat(answer) : reply())),
  };
  const toQuestions = {
    'questions dropped': ({ reply }) => reply(),
    'answers delayed': ({ forward, reply }) =>
      forward().then((answer) => sleep(random(200)).then(() => reply(answer))),
  };

  try {
    await tick();
    proxy.handle = (request) => {
      if (random(1) > (request.isCall ? 0.6 : 0.05)) return passOn(request);
      const [fault, commit] = pick(Object.entries(request.isCall ? toCalls : toQuestions));
      note(fault);
      return commit(request);
    };
    let life = 1000;
    while (landed < size) {
      round++;
      const [child, started] = [tick(), performance.now()];
      const meanwhile = (chance, harm) =>
        random(1) < chance && Promise.race([sleep(random(life)), child]).then(harm);
      await Promise.all([
        deliver(round),
        meanwhile(0.4, () => child.kill('SIGKILL')),
        meanwhile(0.3, async () => {
          const index = pick([0, 1]);
          killed.push(workers[index].pid);
          await workers[index].kill();
          note('workers killed');
          workers[index] = await newWorker();
        }),
        child.then(({ signal, exitCode, stderr }) => {
          if (signal) return note('dispatchers killed');
          if (exitCode > 1) throw new Error(`a tick ended with ${exitCode}: ${stderr}`);
          life = performance.now() - started;
        }),
      ]);
    }

    // Calm ticks within the last minute, until every call is settled and every pending slot is sent.
    proxy.handle = passOn;
    await deliver(Infinity);
    const store = new Sqlite(project.path('.runtime/dispatch.db'), { readonly: true });
    const rows = (sql) => store.prepare(sql).all();
    const open = `SELECT 1 FROM dispatch_job_runs
      WHERE state IN ('pending', 'running') OR state = 'unknown' AND data ->> '$.result.reason' <> 'abandoned'`;
    for (let count = 0; count < 2 || (count < 15 && rows(open).length > 0); count++) await tick();

    const starts = await run(url, 'SELECT * FROM starts');
    const records = rows(`SELECT job_id AS job, slot, slots, state, data ->> '$.result.reason' AS reason,
      data ->> '$.result.settledBy' AS settledBy FROM dispatch_job_runs`);
    const missed = records.filter(({ state }) => state === 'missed');
    const reasons = { 'settled by receipt': records.filter(({ settledBy }) => settledBy).length };
    for (const { reason } of records) reasons[reason] = (reasons[reason] ?? 0) + 1;
    const span = { period: PERIOD, from: FROM, upTo: FROM + round * MINUTE };
    const counts = tallyReceipts({ jobs: JOBS, ...span, starts, records, missed, killed });
    return { ...counts, calls: starts.length, reasons, faults: { faults: landed, ...faults } };
  } finally {
    proxy.stop();
    await Promise.all([project.remove(), ...workers.map((worker) => worker.kill())]);
    await database.remove();
  }
}
