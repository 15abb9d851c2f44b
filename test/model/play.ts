/** Plays a story on two hosts that share a store, and has the oracle review it. */
import { simulate } from '../support/simulation.ts';
import { createApi } from './api.ts';
import { createHost, SECRETS } from './hosts.ts';
import { createLog } from './log.ts';
import { createOperator } from './operator.ts';
import { createOracle } from './oracle/oracle.ts';
import { answerRepeatedReads } from './repeated-reads.ts';
import { DAY, dayOf, HOUR, MINUTE, SECOND, slotsDue } from './schedule.ts';
import { JOBS } from './story.ts';

/** The second host's clock is never quite right. */
const SKEWS = [0, -20 * SECOND];

/** A host that has been silent for 7 days is forgotten, and then its standby is one no more. */
const LONGEST_SILENCE = 6 * DAY;

const STORE_FAULT_NAMES = {
  query: 'query failed',
  commit: 'commit failed',
  'commit, unheard': 'commit reply lost',
};

/** Opens a store, and gives `work` a function that plays a story on it. New tables would cost more than a story does. */
export function withPlayer(variables, work) {
  return simulate({ manifest: { name: 'model', jobs: [] }, variables }, async (world) => {
    const dropKeptRows = answerRepeatedReads(world.sql);
    const operator = createOperator(world);
    const emptyTables = await operator.copyStore();
    await work(async (story) => {
      const result = await play(story, world, operator);
      await operator.restoreStore(emptyTables);
      dropKeptRows();
      return result;
    });
  });
}

/** Gives the oracle's `findings`, what it has `seen`, the `faults` that hit, and some counts. */
async function play(story, world, operator) {
  world.now = story.start;
  // A backfill gives up its lane by this clock, which must not depend on the machine or on earlier stories.
  let readings = 0;
  performance.now = () => 70 * readings++;
  const log = createLog(world, story.jobs);
  const oracle = createOracle(log);
  const stage = { world, log, oracle, operator, api: createApi(log) };
  stage.hosts = SKEWS.map((skew) => createHost(stage, skew));
  const actions = { ...processesOn(stage), ...changesOn(stage) };
  try {
    for (const event of [{ kind: 'review' }, ...story.events, { kind: 'end' }])
      if (oracle.findings.length === 0) await actions[event.kind](event);
  } catch (error) {
    oracle.findings.push(`a process failed [${error.stack}]`);
  }
  for (const process of [...world.running]) await process.kill();
  for (const host of stage.hosts) await host.remove();
  const storeFaults = log.processes.flatMap((process) => process.storeFaults);
  return {
    findings: oracle.findings,
    evidence: oracle.evidence,
    seen: [...oracle.seen],
    faults: [...log.faults, ...storeFaults.map((fault) => STORE_FAULT_NAMES[fault])],
    counts: {
      processes: log.processes.length,
      calls: log.calls.length,
      handlers: log.calls.filter(({ handler }) => handler).length,
      reviews: oracle.reviews,
    },
  };
}

/** The events in which time goes by, and the product runs. */
function processesOn(stage) {
  const { world, api, log, operator, oracle, hosts } = stage;

  async function wait({ time }) {
    // No process stalls for long, and no request is long on its way.
    if (time > 2 * MINUTE) await endProcesses(stage);
    const longest = hosts.every(({ isOn }) => isOn) ? Infinity : LONGEST_SILENCE;
    if (world.now + time - log.reviewedAt > longest) await review(stage);
    world.now += Math.min(time, longest);
  }

  async function start(event) {
    if (!hosts[event.host].isManifestBroken) await strike(hosts[event.host].start(event), event.blows);
  }

  /** A fault of the store counts once a query has met it. A stall counts as none. */
  async function strike(process, blows = []) {
    const isCalling = (job) =>
      [...world.inFlight].some((call) => call.process === process && call.job === job);
    const holdsLock = () => [...world.locks.values()].some(({ tick }) => tick === process);
    for (const { blow, steps, inCallOf } of blows) {
      await process.advance(steps ?? Infinity, () => isCalling(inCallOf));
      if (!world.running.includes(process) || blow === 'stall') return;
      if (blow === 'kill') {
        log.faults.push(holdsLock() ? 'killed with a lock' : 'killed with no lock');
        return process.kill();
      }
      if (blow !== 'lose locks') {
        process.failStore(blow);
      } else if (holdsLock()) {
        log.faults.push('locks lost');
        process.loseLocks();
      }
    }
    await process.advance();
  }

  return {
    wait,
    tick: start,
    manual: start,
    backfill: start,
    review: () => review(stage),

    /** Waits until a `moment` before or after the job's next slot. */
    nearSlot({ job, moment, atMost }) {
      const from = world.now - moment;
      const dues = slotsDue(log.jobs()[job], from, from + atMost).map(({ due }) => due);
      return wait({ time: Math.min(atMost, ...dues.map((due) => due + SECOND - from)) });
    },

    /** Slow handlers end, delayed requests arrive, and a process that had stalled goes on. */
    async advance({ which, blows }) {
      api.catchUp(world.inFlight);
      if (world.running.length > 0) await strike(world.running[which % world.running.length], blows);
    },

    /** The operator backfills every job, those that are waited for first. */
    async repair({ back }) {
      await review(stage);
      const from = world.now - back;
      const callsBefore = log.calls.length;
      for (const job of JOBS) await liveHost(stage).start({ kind: 'backfill', job, back }).advance();
      await review(stage);
      oracle.reviewRepair(from, log.calls.slice(callsBefore));
    },

    /** With no job left to add to them, the daily reminder brings the last counts of missed slots. */
    async end() {
      await review(stage);
      liveHost(stage).deploy({ jobs: {} });
      for (const time of [10 * MINUTE, DAY + HOUR]) {
        world.now = log.latestClock() + time;
        await tickUntilQuiet(stage);
      }
      const shown = log.processes.map(({ entries, errors }) => [entries, errors]);
      oracle.reviewEnd(JSON.stringify([log.alerts, shown, await operator.copyStore()]), SECRETS);
    },
  };
}

/** The events that change the manifest, the controls, a host or the store. */
function changesOn(stage) {
  const { world, api, log, operator, oracle, hosts } = stage;
  let backup;

  function edit({ job, change, hosts: numbers }) {
    const plan = { jobs: structuredClone(log.jobs()), from: world.now, until: Infinity };
    for (const key of job ? [job] : JOBS) Object.assign(plan.jobs[key], change);
    log.plans.push(plan);
    for (const number of numbers) hosts[number].deploy(plan);
  }

  async function resume(pauses) {
    for (const pause of pauses) {
      await operator.resume(pause.job);
      Object.assign(pause, { resumedAt: world.now, until: log.latestClock() });
    }
  }

  return {
    edit,
    resume: ({ job }) => resume(log.pausesInForce().filter((pause) => pause.job === job)),
    outage: ({ host }) => Object.assign(hosts[host], { isApiDown: true }),
    breakManifest: ({ host }) => Object.assign(hosts[host], { isManifestBroken: true }),

    /** Declares a day a holiday, or takes that back. */
    holiday({ daysAhead, hosts: numbers }) {
      const day = dayOf({ zone: 'Asia/Seoul' }, world.now) + daysAhead;
      const holidays = new Set(log.jobs()[JOBS[0]].holidays);
      if (!holidays.delete(day)) holidays.add(day);
      edit({ change: { holidays: [...holidays] }, hosts: numbers });
    },

    /** It holds on every host at once, so they first get the same manifest. */
    async override({ job, override }) {
      await review(stage);
      edit({ job, change: { override }, hosts: [] });
      await operator.override(job, override);
    },

    async pause({ job }) {
      await operator.pause(job);
      log.pauses.push({ job, from: world.now, resumedAt: Infinity, until: Infinity });
    },

    /** One host is a standby from now on, and the store has seen the other one live. */
    async switchOff({ host }) {
      for (const each of hosts) each.deploy(each.plan, true);
      await review(stage);
      hosts[host].deploy(hosts[host].plan, false);
    },

    setClock({ host, skew }) {
      Object.assign(hosts[host], { skew, isStepUnseen: true });
      log.ahead = Math.max(log.ahead, skew);
      log.mostBehind = Math.max(log.mostBehind, -skew);
      log.isClockWrong = true;
      log.wasClockAhead ||= skew > 0;
    },

    forgetReceipts() {
      api.forgetReceipts();
      log.receiptsForgottenAt = log.latestClock();
    },

    async backUp() {
      await resume(log.pausesInForce());
      await review(stage);
      const tables = await operator.copyStore();
      backup = { tables, at: world.now, jobs: log.jobs(), calls: log.calls.length, memory: oracle.memory };
    },

    /** Each host has ticked since the backup, and so can notice. The operator sets the overrides again. */
    async restore() {
      if (!backup) return;
      await resume(log.pausesInForce());
      await review(stage);
      await operator.restoreStore(backup.tables);
      log.faults.push('store restored');
      log.forget(backup);
      oracle.memory = backup.memory;
      backup = undefined;
      world.now += MINUTE;
      for (const [key, job] of Object.entries(log.jobs()))
        if (job.override) await operator.override(key, job.override);
    },
  };
}

/** Every fault is mended, every host gets the latest manifest and ticks, and the oracle says what is wrong. */
async function review(stage) {
  const { world, log, operator, oracle, hosts } = stage;
  await endProcesses(stage);
  if (log.isClockWrong)
    Object.assign(log, { clockWrongUntil: log.latestClock(), ahead: 0, isClockWrong: false });
  for (const [number, host] of hosts.entries()) {
    Object.assign(host, {
      skew: SKEWS[number],
      isStepUnseen: false,
      isApiDown: false,
      isManifestBroken: false,
    });
    host.deploy(log.plans.at(-1));
  }
  const live = liveHost(stage);
  await hosts
    .find((host) => host !== live)
    .start({ kind: 'tick' })
    .advance();
  await tickUntilQuiet(stage);
  for (const past of [...log.plans.slice(0, -1), ...log.restores])
    past.until = Math.min(past.until, log.latestClock());
  oracle.review({ now: live.readClock(), history: await operator.history(), status: await live.status() });
  log.reviewedAt = world.now;
}

async function tickUntilQuiet(stage) {
  const activity = () => stage.log.calls.length + stage.log.alerts.length;
  for (let left = 50; left > 0; left--) {
    const before = activity();
    await liveHost(stage).start({ kind: 'tick' }).advance();
    if (activity() === before) return;
  }
  throw new Error('the ticks never come to rest');
}

async function endProcesses({ world, api }) {
  await world.finish();
  api.catchUp(world.inFlight);
}

function liveHost({ hosts }) {
  return hosts.find(({ isOn }) => isOn);
}
