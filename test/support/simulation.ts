/**
 * Real ticks on a real store, in this process, with a clock that the test moves and calls that go nowhere.
 *
 * A tick moves only when it is told to, a step at a time. A step is a query, a transaction, the taking of a lock, a
 * request or its reply. So a test decides how ticks interleave and where one dies, and a story replays exactly.
 */
import { setImmediate as untilIdle } from 'node:timers/promises';
import { loadCaller } from '../../src/call/caller.ts';
import { inspect, settingsOf } from '../../src/manifest/settings.ts';
import { withStore } from '../../src/store/open.ts';
import { applyChanges } from '../../src/store/tables/audit.ts';
import { createDispatcher } from '../../src/tick/dispatcher.ts';
import { runTick } from '../../src/tick/tick.ts';
import { createProject, seoul } from './project.ts';

/** What the API can answer. */
export const REPLIES = {
  up: { outcome: 'PASS', reason: 'ok' },
  slow: { outcome: 'FAIL', reason: 'timeout' },
  down: { outcome: 'FAIL', reason: 'unreachable' },
  busy: { outcome: 'SKIP', reason: 'already-running' },
  maintenance: { outcome: 'SKIP', reason: 'maintenance' },
};

const KILLED = new Error('simulated: killed');
const STORE_FAILED = new Error('simulated: the store failed');

export function settingsIn(project) {
  return settingsOf(inspect({ manifest: project.path('dispatch.yaml') }, 'operates', {}));
}

/** Plays a `story` on a new store, from a time in Seoul, and gives what it returns. */
export function simulate({ manifest, variables, from = '10:00:01' }, story) {
  const project = createProject(manifest, variables);
  const settings = settingsIn(project);
  return withStore(settings, 'write', async ({ sql }) => {
    // No simulated crash loses what the system has yet to write.
    if (sql.engine === 'sqlite') await sql.run('PRAGMA synchronous = OFF');
    const world = {
      sql,
      settings,
      now: seoul(from),
      /** What the API answers, from now on. */
      reply: REPLIES.up,
      /** Every attempt, as `{ job, slot, lane, host, tick, reply }`, with the calls that were in flight `beside` it. */
      calls: [],
      inFlight: new Set(),
      /** The ticks that have started and not ended. */
      running: [],
      /** Who holds each lane. */
      locks: new Map(),

      edit(changed) {
        project.setManifest(changed);
        world.settings = settingsIn(project);
      },
      /** Applies a change from `src/controls`, such as a pause. */
      control(change) {
        const { timezone } = settings.site;
        return applyChanges(
          sql,
          { user: 'model', source: 'cli', host: 'h', now: world.now, timezone },
          change,
        );
      },
      start: (options) => startTick(world, options),
      /** Lets every running tick end. */
      async finish() {
        while (world.running.length > 0) for (const tick of [...world.running]) await tick.advance();
      },
      /** One whole tick, after the others have ended. Gives its entries. */
      async tick(options) {
        await world.finish();
        const tick = world.start(options);
        await tick.advance();
        return tick.entries;
      },
    };
    return story(world);
  }).finally(project.remove);
}

/**
 * `skew` is the error of its host's clock. `work` may be something else that a dispatcher does, such as a manual run.
 * A tick that takes more than `maxSteps` fails.
 * A `machine` has a clock and settings of its own, and an `exchange` that gets real requests in place of `world.reply`.
 */
function startTick(
  world,
  {
    host = 'h',
    skew = 0,
    machine,
    waits = true,
    maxSteps = Infinity,
    work = (each) => runTick(each, 'once'),
  } = {},
) {
  const steps = createSteps();
  const sql = { ...world.sql };
  let storeFault;
  for (const method of ['all', 'run', 'transaction']) {
    sql[method] = (...values) =>
      steps.take(async () => {
        const query = () => world.sql[method](...values);
        if (!storeFault || (storeFault !== 'query' && method !== 'transaction')) return query();
        const hasCommitted = storeFault === 'commit, unheard';
        tick.storeFaults.push(storeFault);
        storeFault = undefined;
        if (hasCommitted) await query();
        throw STORE_FAILED;
      });
  }

  const lock = (lane, { holder }) =>
    steps.take(
      () => (world.locks.has(lane) ? undefined : takeLock(world.locks, lane, { holder, tick, sql })),
      () => waits && world.locks.has(lane),
    );
  const send = async ({ job, run, trigger }) => {
    const call = {
      job: job.name,
      slot: run.slot?.at,
      trigger,
      lane: job.lane,
      host,
      tick,
    };
    await steps.take(() => {
      world.calls.push(Object.assign(call, { reply: world.reply, beside: [...world.inFlight] }));
      world.inFlight.add(call);
    });
    return steps.take(() => call.reply).finally(() => world.inFlight.delete(call));
  };
  const dispatcher = createDispatcher({
    settings: () => settingsOf(machine ?? world),
    store: { sql, lock, holderOf: async (lane) => world.locks.get(lane)?.holder },
    clock: {
      now: () => world.now + (machine?.skew ?? skew),
      async sleep(ms) {
        world.now += Math.max(0, ms);
      },
    },
    host,
    wait: 0,
    stop: new AbortController().signal,
    onEntry: async () => {},
    reachesApi: async () => machine?.reachesApi() ?? true,
    loadCaller: async (settings) =>
      machine
        ? loadCaller(settings, (request) => machine.exchange(request, tick))
        : { send, fenced: (attempts) => attempts() },
  });

  const ended = work(dispatcher, steps.take)
    .then(
      () => dispatcher.entries.find(({ event }) => event === 'error')?.message,
      (error) => error.stack,
    )
    .finally(() => world.running.splice(world.running.indexOf(tick), 1));
  const tick = {
    entries: dispatcher.entries,
    /** Does something as one of its steps. */
    step: steps.take,
    /** Those of `failStore` that have met a query. */
    storeFaults: [],
    isKilled: false,
    hasLostLocks: false,
    /** False once it has run beside a tick that lost its locks, or is one. */
    isAloneInLanes: !world.running.some(({ hasLostLocks }) => hasLostLocks),
    /** Takes some steps, or all. It stops early if it must wait for a lock, and throws if the tick ends in an error. */
    async advance(count = Infinity, isFarEnough = () => false) {
      await untilIdle();
      while (world.running.includes(tick)) {
        if (count-- <= 0 || isFarEnough() || steps.areBlocked()) return;
        if (maxSteps-- === 0) throw new Error('A tick never ends');
        await steps.next();
        await untilIdle();
      }
      const error = await ended;
      if (error && !error.includes('simulated: ')) throw new Error(`A tick failed: ${error}`);
    },
    /** As by SIGKILL: it takes no more steps, and its lanes are free. */
    async kill() {
      tick.isKilled = true;
      steps.refuse(KILLED);
      await ended;
    },
    /** Its next `query` fails, or its next `commit`. A `commit, unheard` takes effect, and fails all the same. */
    failStore(fault) {
      storeFault = fault;
    },
    /** As under `lock: lockfile` after a stall: others can take its lanes, while it goes on and has not noticed. */
    loseLocks() {
      tick.hasLostLocks = true;
      for (const each of world.running) each.isAloneInLanes = false;
      for (const [lane, held] of world.locks) if (held.tick === tick) world.locks.delete(lane);
    },
  };
  world.running.push(tick);
  return tick;
}

function takeLock(locks, lane, held) {
  locks.set(lane, held);
  const release = async () => locks.get(lane) === held && locks.delete(lane);
  return { sql: held.sql, lost: new AbortController().signal, release };
}

/** The steps that a tick's lanes are waiting to take, oldest first. */
function createSteps() {
  const waiting = [];
  let refusal;
  return {
    take: (work, isBlocked = () => false) =>
      new Promise((resolve, reject) =>
        refusal ? reject(refusal) : waiting.push({ work, isBlocked, resolve, reject }),
      ),
    areBlocked: () => waiting.length > 0 && waiting.every(({ isBlocked }) => isBlocked()),
    async next() {
      const index = waiting.findIndex(({ isBlocked }) => !isBlocked());
      if (index < 0) return;
      const [{ work, resolve, reject }] = waiting.splice(index, 1);
      await Promise.resolve().then(work).then(resolve, reject);
    },
    refuse(error) {
      refusal = error;
      for (const { reject } of waiting.splice(0)) reject(error);
    },
  };
}
