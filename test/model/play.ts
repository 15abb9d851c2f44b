/** Plays a story on the real planner, ledger, settling and alerts, and has the oracle judge it. */

import { runBackfill } from '../../src/backfill/backfill.ts';
import { pause, resume } from '../../src/controls/pauses.ts';
import { runManually } from '../../src/tick/manual.ts';
import { runTick } from '../../src/tick/tick.ts';
import { simulate } from '../support/simulation.ts';
import { createApi } from './api.ts';
import { createHost, SECRETS } from './hosts.ts';
import { DAY, firstPlan, HOUR, JOBS, MINUTE, PACES, periodOf, SECOND, START } from './jobs.ts';
import { createOracle } from './oracle.ts';

/** The second host's clock is never quite right. */
const SKEWS = [0, -20 * SECOND];

/** Gives the promises that were `broken`, the `faults` that landed, and what else was `seen`. */
export function play(story, variables) {
  return simulate({ manifest: { name: 'model', jobs: [] }, variables }, async (world) => {
    world.now = START;
    const [faults, plan] = [[], firstPlan(story)];
    const onFault = (fault) => faults.push(fault);
    const log = {
      ...{ plans: [plan], calls: [], ticks: [], heard: [], pauses: [], secrets: SECRETS },
      // The most that a clock has been wrong, and has been ahead.
      ...{ clockError: MINUTE, mostAhead: 0 },
      upstreamOf: (job) => plan.jobs[job].after,
    };
    const stage = { world, log, onFault, api: createApi(onFault), oracle: createOracle(log, world.sql) };
    const hosts = SKEWS.map(() => createHost(stage));
    const actions = { ...processesOn(stage, hosts), ...changesOn(stage, hosts, story) };
    try {
      for (const event of [{ kind: 'calm' }, ...story.events, { kind: 'end' }]) {
        await actions[event.kind](event);
        if (stage.oracle.broken.length > 0) break;
      }
    } catch (error) {
      stage.oracle.broken.push(`a process failed: ${error.stack}`);
    }
    for (const tick of [...world.running]) await tick.kill();
    for (const { storeFaults } of log.ticks) faults.push(...storeFaults.map(() => 'store failed'));
    const seen = stage.oracle.seen();
    await Promise.all([...hosts.map(({ remove }) => remove()), empty(world.sql)]);
    return { broken: stage.oracle.broken, faults, seen, ticks: log.ticks.length, calls: log.calls.length };
  });
}

function processesOn({ world, api, log, oracle, onFault }, hosts) {
  const tick = (dispatcher) => runTick(dispatcher, 'once');
  const backfill = (job, back, again) => (dispatcher) => {
    const to = dispatcher.clock.now();
    const range = { from: to - (back + 1) * periodOf(log.plans.at(-1).jobs[job]), to };
    return runBackfill(
      dispatcher,
      { name: nameIn(dispatcher, job), ...range, again, note: null },
      async () => {},
    );
  };
  const manual = (job) => (dispatcher) =>
    runManually(dispatcher, { names: [nameIn(dispatcher, job)], force: false }).catch((error) => {
      // It was renamed while the run waited for its lane.
      if (!error.message.includes('has no job')) throw error;
    });
  const nameIn = (dispatcher, job) => dispatcher.settings().jobs[JOBS.indexOf(job)].name;

  async function advanceIntoCall(process, job) {
    const isCalling = () => [...world.inFlight].some((call) => call.tick === process && call.job === job);
    for (let left = 200; left > 0 && world.running.includes(process) && !isCalling(); left--)
      await process.advance(1);
  }
  async function befall(process, { blows }) {
    for (const [blow, steps] of blows) {
      await (JOBS.includes(steps) ? advanceIntoCall(process, steps) : process?.advance(steps));
      if (!world.running.includes(process) || blow === 'stall') return;
      if (blow === 'kill') {
        onFault('killed');
        return process.kill();
      }
      if (blow === 'lose locks') {
        if ([...world.locks.values()].some((lock) => lock.tick === process)) onFault('locks lost');
        process.loseLocks();
      } else if (blow !== 'end') process.failStore(blow);
    }
    await process?.advance();
  }
  const live = (work, event) => befall(hosts[event.host].start(work, event), event);
  async function settleDown() {
    await world.finish();
    api.catchUp();
  }
  /** Until a tick finds nothing more to call or to tell. */
  async function tickUntilQuiet() {
    let before;
    for (let left = 50; before !== log.calls.length + log.heard.length; left--) {
      if (left === 0) throw new Error('the ticks never come to rest');
      before = log.calls.length + log.heard.length;
      await hosts[0].start(tick).advance();
    }
  }
  /** Every fault is mended, and the oracle can say what must be true by now. */
  async function calm() {
    await settleDown();
    for (const { job, until } of log.pauses) if (until === Infinity) await togglePause(world, log, job);
    for (const [index, host] of hosts.entries()) {
      Object.assign(host, { skew: SKEWS[index], isApiDown: false, isManifestBroken: false }).unmet.clear();
      host.deploy(log.plans.at(-1));
    }
    await hosts[1].start(tick).advance();
    await tickUntilQuiet();
    await oracle.judgeCalm(world.now, await hosts[0].status());
  }

  return {
    async tick(event) {
      const round = { hour: HOUR, morning: DAY }[event.wait];
      const wait = round ? round - (world.now % round) + SECOND : event.wait;
      // No process stalls for long, and no request is long on its way.
      if (wait > 2 * MINUTE) await settleDown();
      world.now += wait;
      await live(tick, event);
    },
    advance: (event) => befall(world.running[event.which % world.running.length], event),
    backfill: (event) => live(backfill(event.job, event.back, event.again), event),
    manual: (event) => live(manual(event.job), event),
    catchUp: api.catchUp,
    calm,
    /** The operator makes up each job's last slots, upstream first. */
    async makeUp() {
      await calm();
      const now = world.now;
      for (const job of JOBS) await hosts[0].start(backfill(job, 4, false)).advance();
      await oracle.judgeMadeUp(now, 5);
    },
    /** With no job left to add to them, the daily reminder brings the last counts. */
    async end() {
      await calm();
      hosts[0].deploy({ ...log.plans.at(-1), jobs: {} });
      for (const wait of [10 * MINUTE, 3 * DAY + HOUR]) {
        world.now += wait;
        await tickUntilQuiet();
      }
      await oracle.judgeEnd();
    },
  };
}

function changesOn({ world, api, log, oracle }, hosts, { pace }) {
  const edit = (event, change) => {
    const plan = structuredClone(log.plans.at(-1));
    change(plan.jobs[event.job], plan);
    log.plans.push(plan);
    for (const index of event.hosts) hosts[index].deploy(plan);
  };
  const restart = (event, change) => {
    oracle.noteRestart(event.job);
    edit(event, change);
  };
  const setClock = ({ host, skew }) => {
    if (hosts[host].skew !== skew) hosts[host].unmet.add('clock stepped');
    hosts[host].skew = skew;
    oracle.noteClock(world.now, skew);
  };
  return {
    setClock,
    leap: setClock,
    pause: ({ job }) => togglePause(world, log, job),
    outage({ host }) {
      hosts[host].isApiDown = !hosts[host].isApiDown;
    },
    breakManifest({ host }) {
      hosts[host].isManifestBroken = !hosts[host].isManifestBroken;
      hosts[host].unmet[hosts[host].isManifestBroken ? 'add' : 'delete']('manifest broken');
    },
    forgetReceipts() {
      api.forgetReceipts();
      log.forgottenAt = world.now;
    },
    holiday: (event) =>
      edit(event, (_, plan) => {
        const day = world.now - (world.now % DAY) + event.ahead * DAY;
        const others = plan.holidays.filter((each) => each !== day);
        plan.holidays = others.length < plan.holidays.length ? others : [...others, day];
      }),
    rename: (event) =>
      edit(event, (job) =>
        Object.assign(job, {
          name: `${event.job}V${log.plans.length}`,
          id: event.keepsId ? event.job : undefined,
        }),
      ),
    changeLane: (event) =>
      edit(event, (job) => Object.assign(job, { lane: job.lane === 'main' ? 'other' : 'main' })),
    reschedule: (event) =>
      restart(event, (job) => Object.assign(job, { schedule: PACES[pace].schedules[event.to] })),
    switchJob: (event) => restart(event, (job) => Object.assign(job, { enabled: !job.enabled })),
  };
}

function togglePause(world, log, job) {
  const standing = log.pauses.find((each) => each.job === job && each.until === Infinity);
  // To a process that stalled after it had read its clock, the pause began by that reading.
  const from = Math.min(world.now, ...world.running.map(({ startedAt }) => startedAt));
  if (standing) standing.until = world.now;
  else log.pauses.push({ job, from, until: Infinity });
  const subject = job && { id: job, name: job };
  return world.control(standing ? resume(subject) : pause(subject, null, null));
}

/** On a server, new tables cost more than a story does, so the next one gets these. */
async function empty(sql) {
  for (const row of sql.engine === 'mysql' ? await sql.all('SHOW TABLES') : []) {
    const [table] = Object.values(row);
    if (table !== 'dispatch_meta') await sql.run(`DELETE FROM ${table}`);
  }
}
