/** Two workers behind a proxy that drops, delays and repeats, while processes and connections are killed. */
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { run, startQuickDatabase } from '../../ops/demo/database.ts';
import { startPostgres } from '../../ops/demo/postgres.ts';
import { createProject, job, seoul, TOKEN } from '../support/project.ts';
import { passOn, startProxy } from '../support/proxy.ts';
import { openPool } from '../support/workers/pool.mjs';
import { startWorker } from '../support/workers/start.ts';
import { MINUTE, seeded } from './arena.ts';
import { tallyReceipts } from './receipts-tally.ts';

const FROM = seoul('10:00:00');
const PERIOD = 4 * MINUTE;
const TIMEOUT = 500;

/** Each minute, a quarter of them are due. So a lost slot has three more ticks before the next overtakes it. */
const JOBS = Array.from({ length: 48 }, (_, index) => {
  const minute = Math.floor(index / 12);
  return { name: `j${index}`, lane: `l${index % 8}`, minute, first: FROM + minute * MINUTE };
});

/**
 * `killSome` ends up to `count` of its user's other connections, and says whether there was one. It is given an open
 * connection, since a handler would be over before a new one had logged in.
 */
const MYSQL = {
  start: startQuickDatabase,
  async killSome(connection, count) {
    const [victims] = await connection.query(`SELECT id FROM information_schema.processlist
      WHERE user = 'app' AND id <> CONNECTION_ID() ORDER BY RAND() LIMIT ${count}`);
    // A connection may have ended meanwhile.
    const kills = await Promise.allSettled(victims.map(({ id }) => connection.query(`KILL ${id}`)));
    return kills.some(({ status }) => status === 'fulfilled');
  },
};
const POSTGRESQL = {
  start: startPostgres,
  async killSome(connection, count) {
    const { rows } = await connection.query(`SELECT pg_terminate_backend(pid) AS is_killed FROM (
      SELECT pid FROM pg_stat_activity WHERE usename = 'app' AND pid <> pg_backend_pid()
      ORDER BY random() LIMIT ${count}) AS victims`);
    return rows.some((row) => row.is_killed);
  },
};

const STACKS = {
  'Node on MySQL': { worker: 'receipts-worker.mjs', engine: MYSQL },
  'Node on PostgreSQL': { worker: 'receipts-worker.mjs', engine: POSTGRESQL },
  'Python on PostgreSQL': { worker: 'receipts-worker.py', engine: POSTGRESQL },
};

/** Plain handlers, until `size` faults have landed. Most are the proxy's. */
export function receipts(size) {
  return play({
    ...STACKS['Node on MySQL'],
    isAtomic: false,
    chances: { call: 0.6, question: 0.05, dispatcher: 0.4, worker: 0.3, connection: 0 },
    isDone: ({ faults }) => faults >= size,
  });
}

/** Atomic handlers, until `size` kills have landed. The stacks share them, and run side by side. */
export function atomic(size) {
  const stacks = Object.keys(STACKS);
  return Promise.all(
    stacks.map((part) =>
      play({
        ...STACKS[part],
        isAtomic: true,
        chances: { call: 0.15, question: 0.03, dispatcher: 0.7, worker: 0.7, connection: 1 },
        isDone: ({ kills }) => kills >= size / stacks.length,
      }).then((counts) => ({ part, ...counts })),
    ),
  );
}

/** A round is a minute and a tick. `chances` has each kill's chance in a round, and the proxy's in a request. */
async function play({ worker, engine, isAtomic, chances, isDone }) {
  const random = seeded(20_260_925);
  const pick = (choices) => choices[Math.floor(random(choices.length))];
  const faults = { faults: 0, kills: 0 };
  const note = (fault) => {
    faults[fault] = (faults[fault] ?? 0) + 1;
    faults.faults++;
    if (fault.endsWith('killed')) faults.kills++;
  };

  const database = await engine.start();
  const url = await database.create();
  await run(
    url,
    `CREATE TABLE starts (id SERIAL, job VARCHAR(9), slot BIGINT, ticket INT, pid INT, started_at BIGINT,
       ended_at BIGINT, outcome VARCHAR(9))`,
  );
  const { pool, connect } = await openPool(url);
  const killer = await connect();
  const settings = { receipts: url, isAtomic, jobs: JOBS.map(({ name }) => name) };
  const crashes = [];
  async function newWorker(index) {
    const started = await startWorker(`test/chaos/${worker}`, {
      ...settings,
      interface: ['ASGI', 'WSGI'][index],
    });
    started.child.then(({ signal, stderr }) => signal === 'SIGKILL' || crashes.push(stderr.slice(-2000)));
    return started;
  }
  const workers = await Promise.all([0, 1].map(newWorker));
  const killed = [];
  // Not by its process id, which a later worker may get again.
  const proxy = await startProxy(() => pick(workers.filter(({ isKilled }) => !isKilled)).port);
  const project = createProject(
    {
      guard: {},
      defaults: { retries: isAtomic ? 2 : 0, timeout: `${TIMEOUT}ms`, schedule_policy: { mode: 'always' } },
      jobs: JOBS.map(({ name, lane, minute }) => job(name, `${minute}-59/4 * * * *`, { lane })),
    },
    { DEV_CRON_BASE_URL: proxy.url, DEV_CRON_TOKEN: TOKEN },
  );

  let round = 0;
  const tick = () =>
    project.start(['--once', '--quiet'], { skew: FROM + round * MINUTE + 1000 - Date.now() });
  const network = faultyNetwork({ random, pick, note, chances, round: () => round });

  async function killWorker() {
    const index = pick([0, 1]);
    killed.push(workers[index].pid);
    workers[index].isKilled = true;
    await workers[index].kill();
    note('workers killed');
    workers[index] = await newWorker(index);
  }

  /** Be they the guard's or the handlers'. However many end at once, it counts as one kill. */
  async function killConnections() {
    // The Python guard has connections only while it works.
    for (let tries = 0; tries < 10; tries++, await sleep(15))
      if (await engine.killSome(killer, pick([1, 3, 6]))) return note('connections killed');
  }

  let life = 1000;
  async function playRound() {
    round++;
    const child = tick();
    const started = performance.now();
    const inCall = () => once(network.calls, 'call').then(() => sleep(random(120)));
    const anyTime = () => sleep(random(life));
    const meanwhile = (chance, moment, harm) =>
      random(1) < chance && Promise.race([moment(), child]).then(harm);
    await Promise.all([
      network.deliverLate(round),
      meanwhile(chances.dispatcher, pick([inCall, inCall, anyTime]), () => child.kill('SIGKILL')),
      meanwhile(chances.worker, inCall, killWorker),
      meanwhile(chances.connection, inCall, killConnections),
      meanwhile(chances.connection, inCall, killConnections),
      child.then(({ signal, exitCode, stderr }) => {
        if (signal) return note('dispatchers killed');
        if (exitCode > 1) throw new Error(`a tick ended with ${exitCode}: ${stderr}`);
        life = performance.now() - started;
      }),
    ]);
    network.calls.removeAllListeners();
  }

  try {
    await tick();
    proxy.handle = network.handle;
    while (!isDone(faults)) await playRound();

    // Calm minutes, until every call is settled and every pending slot is sent.
    proxy.handle = passOn;
    await network.deliverLate(Infinity);
    const store = new Sqlite(project.path('.runtime/dispatch.db'), { readonly: true });
    const query =
      store.prepare(`SELECT job_id AS job, slot, slots, state, data ->> '$.result.reason' AS reason,
      data ->> '$.result.settledBy' AS settledBy, data ->> '$.result.numbers.ticket' AS ticket FROM dispatch_job_runs`);
    const isOpen = ({ state, reason }) =>
      ['pending', 'running'].includes(state) || (state === 'unknown' && reason !== 'abandoned');
    for (let count = 0; count < 2 || (count < 30 && query.all().some(isOpen)); count++) {
      round += count % 2;
      await tick();
    }
    const records = query.all();
    store.close();

    // pg gives a BIGINT as text.
    const starts = (await run(url, 'SELECT * FROM starts')).map((row) => ({
      ...row,
      slot: Number(row.slot),
    }));
    const reasons = { 'settled by receipt': records.filter(({ settledBy }) => settledBy).length };
    for (const { reason } of records) reasons[reason] = (reasons[reason] ?? 0) + 1;
    const span = { period: PERIOD, upTo: FROM + round * MINUTE };
    const counts = tallyReceipts({ jobs: JOBS, ...span, isAtomic, starts, records, killed });
    counts.examples.push(...crashes);
    return { ...counts, 'workers that crashed': crashes.length, calls: starts.length, reasons, faults };
  } finally {
    proxy.stop();
    killer.release();
    await pool.end();
    await Promise.all([project.remove(), ...workers.map((each) => each.kill())]);
    await database.remove();
  }
}

/** `calls` hears of each call that reaches the proxy. A delayed request waits for `deliverLate`. */
function faultyNetwork({ random, pick, note, chances, round }) {
  const calls = new EventEmitter();
  const late = new Set();
  const later = (rounds, forward) => late.add({ round: round() + 1 + Math.floor(random(rounds)), forward });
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
  return {
    calls,
    handle(request) {
      if (request.isCall) calls.emit('call');
      if (random(1) > (request.isCall ? chances.call : chances.question)) return passOn(request);
      const [fault, commit] = pick(Object.entries(request.isCall ? toCalls : toQuestions));
      note(fault);
      return commit(request);
    },
    deliverLate(upTo) {
      const due = [...late].filter((each) => each.round <= upTo && late.delete(each));
      return Promise.all(due.map(({ forward }) => sleep(random(500)).then(forward)));
    },
  };
}
