/** Two hosts on one store, and the processes that they start. All that leaves them is written into the `log`. */
import { hostname } from 'node:os';
import { followStatus } from '../../src/alerts/alerts.ts';
import { prepareRuntimeDir } from '../../src/env/runtime-dir.ts';
import { readFacts } from '../../src/health/facts.ts';
import { statusOf } from '../../src/health/status.ts';
import { readBacklog } from '../../src/store/backlog.ts';
import { seeded } from '../chaos/arena.ts';
import { createProject, TOKEN } from '../support/project.ts';
import { settingsIn } from '../support/simulation.ts';
import { manifestOf } from './jobs.ts';

/** Nothing is sent to these addresses. */
const VARIABLES = {
  CRON_ENABLED: 'true',
  CRON_BASE_URL: 'http://127.0.0.1:3000',
  CRON_TOKEN: TOKEN,
  API_KEY: 'api-key-0123456789abcdef',
  DISPATCH_ALERT_URL: 'http://127.0.0.1:3001/hook',
};

export const SECRETS = [VARIABLES.CRON_TOKEN, VARIABLES.API_KEY];

/** How many of its requests meet one of a process's faults. */
const FAULT_RATE = 0.7;

/** They have one name and differ by their runtime directories, since the alerts ask the system for the name. */
export function createHost({ world, api, log, onFault }) {
  const project = createProject({}, VARIABLES);
  const plans = new WeakMap();
  let deployed;

  const host = {
    skew: 0,
    isApiDown: false,
    isManifestBroken: false,
    /** Faults that no process has met yet. */
    unmet: new Set(),
    remove: project.remove,
    deploy(plan) {
      if (plans.get(deployed) === plan) return;
      project.setManifest(manifestOf(plan));
      deployed = settingsIn(project);
      // Two edits here can fall within one step of the file system's clock.
      deployed.source.stamp = crypto.randomUUID();
      plans.set(deployed, plan);
      prepareRuntimeDir(deployed.site);
    },
    async status() {
      const store = { sql: world.sql, holderOf: async () => undefined };
      return statusOf(await readFacts(inspectionOf(deployed), store, world.now, []));
    },
    /** Undefined when the manifest is refused. The alerts follow the `work`, however it ends. */
    start(work, { seed = 1, faults = [], waits, ...about } = {}) {
      for (const fault of host.unmet) onFault(fault);
      host.unmet.clear();
      if (host.isManifestBroken) return undefined;
      const random = seeded(seed);
      const nextFault = () =>
        random(1) < FAULT_RATE ? faults[Math.floor(random(faults.length))] : undefined;
      const post = (text) =>
        tick.step(() => {
          if (!faults.includes('receiver down')) return log.heard.push({ at: world.now, text });
          onFault('receiver down');
          throw new Error('simulated: the receiver is down');
        });
      const [settings, pausesBefore] = [deployed, [...log.pauses]];
      const tick = world.start({
        host: hostname(),
        waits,
        machine: {
          problems: [{ file: 'dispatch.yaml', line: 1, message: 'simulated: it is broken' }],
          get settings() {
            return host.isManifestBroken ? undefined : deployed;
          },
          get skew() {
            return host.skew;
          },
          reachesApi: () => !host.isApiDown,
          exchange: (request) => exchange(request, tick, host.isApiDown ? 'refused' : nextFault()),
        },
        async work(dispatcher) {
          const startedAt = dispatcher.clock.now();
          await work(dispatcher)
            .catch((error) => {
              tick.error = error.message;
              throw error;
            })
            .finally(() => {
              Object.assign(tick, {
                endedAt: world.now,
                hasFailedToCommit: tick.storeFaults.some((fault) => fault !== 'query'),
              });
              return alert(dispatcher, settings, startedAt, post);
            });
        },
      });
      log.ticks.push(Object.assign(tick, about, { pausesBefore, startedAt: world.now }));
      return tick;
    },
  };

  async function exchange({ url, headers }, tick, fault) {
    const [, guard, job] = url.pathname.match(/^(\/_dispatch\/call)?\/(\w+)$/) ?? [];
    if (!job || job === '_dispatch') return tick.step(() => api.answer(url, fault));
    const slot = headers['x-dispatch-scheduled-at'];
    const call = {
      ...{ job, url, headers, tick, fault, isGuarded: guard !== undefined },
      slot: slot && Date.parse(slot),
      key: headers['idempotency-key'],
      isScheduled: headers['x-dispatch-trigger'] === 'schedule',
      clock: () => world.now + host.skew,
      isAwaited: () => world.inFlight.has(call),
    };
    const bringReply = await tick.step(async () => {
      const [claim] = await world.sql.all(
        "SELECT lane FROM dispatch_pending WHERE run_id = ? AND state = 'calling'",
        headers['x-dispatch-run-id'],
      );
      const lock = world.locks.get(claim?.lane);
      Object.assign(call, {
        ...{
          at: world.now,
          latestClock: world.now + log.mostAhead,
          lane: claim?.lane,
          beside: [...world.inFlight],
        },
        ...(lock?.tick === tick && { lock, plan: plans.get(lock.settings) }),
        pauses: tick.pausesBefore.filter(({ until }) => until === Infinity),
        passedBefore: log.calls.filter((each) => each.state === 'passed' && each.job === log.upstreamOf(job)),
      });
      log.calls.push(call);
      const bring = api.send(call, fault);
      world.inFlight.add(call);
      return bring;
    });
    return tick.step(bringReply).finally(() => world.inFlight.delete(call));
  }
  return host;
}

/** The store's half of the alerts. A host's own half is kept in files, under a lock that is no step. */
async function alert({ store, clock }, settings, startedAt, post) {
  const facts = await readFacts(inspectionOf(settings), store, clock.now(), []);
  const shared = { store, backlog: await readBacklog(store.sql, startedAt) };
  await followStatus(post, { facts, shared, host: 'not-judged' });
}

function inspectionOf(settings) {
  return { settings, site: settings.site, env: settings.env, problems: [], warnings: [] };
}
