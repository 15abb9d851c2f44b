/** A host with its manifest, env file and clock, and the processes that it starts. All that leaves them is logged. */
import { hostname } from 'node:os';
import { followStatus } from '../../src/alerts/alerts.ts';
import { readNews } from '../../src/alerts/news.ts';
import { runBackfill } from '../../src/backfill/backfill.ts';
import { prepareRuntimeDir } from '../../src/env/runtime-dir.ts';
import { readFacts } from '../../src/health/facts.ts';
import { statusOf } from '../../src/health/status.ts';
import { readRun } from '../../src/store/tables/runs.ts';
import { runManually } from '../../src/tick/manual.ts';
import { runTick } from '../../src/tick/tick.ts';
import { seeded } from '../chaos/arena.ts';
import { createProject, TOKEN } from '../support/project.ts';
import { settingsIn } from '../support/simulation.ts';
import { dateOf, MINUTE, moveOf } from './schedule.ts';

/** Nothing is sent to these addresses. */
const VARIABLES = {
  CRON_ENABLED: 'true',
  CRON_BASE_URL: 'http://127.0.0.1:3000',
  CRON_TOKEN: TOKEN,
  API_KEY: 'api-key-0123456789abcdef',
  DISPATCH_ALERT_URL: 'http://127.0.0.1:3001/hook',
};

export const SECRETS = [VARIABLES.CRON_TOKEN, VARIABLES.API_KEY];

/** What each kind of process does. */
const WORK = {
  tick: (dispatcher) => runTick(dispatcher, 'once'),
  manual: (dispatcher, name) => runManually(dispatcher, { names: [name], force: false }),
  backfill(dispatcher, name, { back, again = false }) {
    const to = dispatcher.clock.now();
    return runBackfill(dispatcher, { name, from: to - back, to, again, note: null }, async () => {});
  },
};

export function createHost(stage, skew) {
  const { world } = stage;
  const project = createProject({}, VARIABLES);
  const host = {
    skew,
    isOn: true,
    remove: project.remove,
    readClock: () => world.now + host.skew,
    start: (event) => startProcess(stage, host, event),

    deploy(plan, isOn = host.isOn) {
      if (plan === host.plan && isOn === host.isOn) return;
      project.setManifest(manifestOf(plan.jobs));
      if (isOn !== host.isOn) project.setEnv({ CRON_ENABLED: isOn });
      Object.assign(host, { plan, isOn, settings: settingsIn(project) });
      // Two edits here can fall within one step of the file system's clock.
      host.settings.source.stamp = crypto.randomUUID();
      prepareRuntimeDir(host.settings.site);
    },

    async status() {
      const store = { sql: world.sql, holderOf: async () => undefined };
      return statusOf(await readFacts(inspectionOf(host.settings), store, host.readClock(), []));
    },
  };
  return host;
}

/** `faultRate` is the share of its requests that draw one of its `faults`. */
function startProcess(stage, host, event) {
  const { world, log } = stage;
  const { kind, job, seed = 1, faults = [], faultRate = 0.7, waits } = event;
  const { plan, settings, isOn } = host;
  const random = seeded(seed);
  const nextFault = () => (random(1) < faultRate ? faults[Math.floor(random(faults.length))] : undefined);
  let hasMetBrokenManifest = false;
  const machine = {
    problems: [{ file: 'dispatch.yaml', line: 1, message: 'simulated: it is broken' }],
    get settings() {
      if (!host.isManifestBroken) return host.settings;
      if (!hasMetBrokenManifest) log.faults.push('manifest broken');
      hasMetBrokenManifest = true;
      return undefined;
    },
    get skew() {
      if (host.isStepUnseen) log.faults.push('clock stepped');
      host.isStepUnseen = false;
      return host.skew;
    },
    reachesApi: () => !host.isApiDown,
    exchange: (request) => exchange(stage, process, request, host.isApiDown ? 'refused' : nextFault()),
  };

  async function work(dispatcher) {
    try {
      await WORK[kind](dispatcher, plan.jobs[job]?.name, event);
    } catch (error) {
      process.errors.push(error.message);
      // The job was renamed while the process waited for its lane.
      if (!error.message.includes('has no job')) throw error;
    } finally {
      process.endedAt = host.readClock();
      process.hasFailedToCommit = process.storeFaults.some((fault) => fault !== 'query');
      process.errors.push(...process.entries.filter((entry) => entry.event === 'error'));
      if (kind === 'tick' && isOn && process.errors.length === 0) plan.readAt ??= log.latestClock();
      await alert(stage, process, dispatcher, settings);
    }
  }

  // Hosts have one name and differ by their runtime directories, since the alerts ask the system for the name.
  const process = world.start({ host: hostname(), waits, maxSteps: 5000, machine, work });
  Object.assign(process, event, { host, plan, errors: [], startedAt: host.readClock() });
  process.stopsSeen = { atStart: log.stopsOn(host) };
  log.processes.push(process);
  return process;
}

/** A request takes one step to leave, and another to bring its reply. */
async function exchange({ world, api, log }, process, { url, headers }, fault) {
  const [, guardPath, job] = url.pathname.match(/^(\/_dispatch\/call)?\/(\w+)$/) ?? [];
  if (!job || job === '_dispatch') return process.step(() => api.answer(url, fault));
  const startedAt = process.host.readClock();
  let call;
  const bringReply = await process.step(async () => {
    const run = await readRun(world.sql, headers['x-dispatch-run-id']);
    const lane = run?.state === 'running' ? run.lane : undefined;
    const lock = world.locks.get(lane);
    call = log.addCall({
      job,
      url,
      headers,
      fault,
      process,
      startedAt,
      lane,
      isGuarded: guardPath !== undefined,
    });
    call.lock = lock?.tick === process ? lock : undefined;
    call.stateBefore = run?.claim?.stateBefore;
    const bring = api.send(call, fault);
    world.inFlight.add(call);
    return bring;
  });
  const hearReply = () => {
    process.stopsSeen[job] = log.stopsOn(process.host);
    const reply = bringReply();
    call.isHeard = true;
    return reply;
  };
  return process.step(hearReply).finally(() => world.inFlight.delete(call));
}

/** The store's half of the alerts. A host's own half is kept in files, under a lock that is no step. */
async function alert({ world, log }, process, { store, clock }, settings) {
  function receive(text) {
    if (!process.faults?.includes('receiver down')) return log.alerts.push({ at: world.now, text });
    log.faults.push('receiver down');
    throw new Error('simulated: the receiver is down');
  }
  const facts = await readFacts(inspectionOf(settings), store, clock.now(), []);
  const shared = { store, news: await readNews(store.sql, process.startedAt) };
  await followStatus((text) => process.step(() => receive(text)), { facts, shared, host: 'not-evaluated' });
}

function inspectionOf(settings) {
  return { settings, site: settings.site, env: settings.env, problems: [], warnings: [] };
}

function manifestOf(jobs) {
  const holidays = Object.values(jobs)[0]?.holidays ?? [];
  return {
    name: 'model',
    environment: 'production',
    secrets: ['API_KEY'],
    guard: { path: '/_dispatch' },
    // A storm of monthly slots lasts for years, and the oracle expects every record to stay.
    history: { retention_days: 3650 },
    calendar: { country: 'none', holidays: holidays.map((day) => ({ date: dateOf(day) })) },
    jobs: Object.entries(jobs).map(([key, job]) => ({
      name: job.name,
      id: job.id,
      schedule: job.schedule,
      path: `/${key}?key=\${API_KEY}`,
      lane: job.lane,
      enabled: job.enabled,
      guarded: Boolean(job.isGuarded),
      idempotent: job.isIdempotent,
      retries: job.retries,
      every_slot: job.isEverySlot || undefined,
      after: job.after && [jobs[job.after].name],
      misfire: { policy: job.runsAll ? 'run-all' : 'run-once', window: `${job.window / MINUTE}m` },
      schedule_policy: { mode: job.mode, timezone: job.zone, hours: job.hours, roll: 'none', ...moveOf(job) },
    })),
  };
}
