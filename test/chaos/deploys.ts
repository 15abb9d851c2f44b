/**
 * Two hosts on one MariaDB go through rolling deploys and rollbacks, while one or the other loses its API or is
 * switched off. They tick in either order. The ticks are whole, but run in this process.
 */
import { renameSync, symlinkSync } from 'node:fs';
import { startQuickDatabase } from '../../ops/demo/database.ts';
import { followConfig } from '../../src/manifest/follow.ts';
import { run } from '../../src/run/run.ts';
import { startApi } from '../support/api.ts';
import { createProject, seoul, TOKEN } from '../support/project.ts';
import { MINUTE, seeded } from './arena.ts';
import { tallyDeploys } from './deploys-tally.ts';

const FROM = seoul('00:00:00');

export async function deploys(size, start = startQuickDatabase) {
  const database = await start();
  const url = await database.create();
  const hosts = [await openHost(url), await openHost(url)];
  const { now } = Date;
  try {
    return await play(hosts, size);
  } finally {
    Date.now = now;
    for (const host of hosts) await host.close();
    await database.remove();
  }
}

async function play(hosts, size) {
  const random = seeded(20_260_310);
  const pick = (list) => list[Math.floor(random(list.length))];
  const shuffled = () => (random(2) < 1 ? hosts : hosts.toReversed());
  const faults = {
    deploys: 0,
    rollbacks: 0,
    renames: 0,
    'schedule edits': 0,
    'dead APIs': 0,
    'hosts switched off': 0,
    'pauses and resumes': 0,
    'minutes without a healthy tick': 0,
  };
  const releases = [
    {
      number: 0,
      offset: 0,
      names: Object.fromEntries(['steady', 'edited', 'paused'].map((job) => [job, { name: job }])),
    },
  ];
  /** What was true in each minute. */
  const minutes = [];
  let isPaused = false;

  const tick = async (ticking) => {
    const at = FROM + minutes.length * MINUTE;
    Date.now = () => at + 1000;
    const failed = [];
    for (const host of ticking)
      failed.push(...(await host.tick()).filter(({ outcome }) => outcome === 'FAIL'));
    const healthy = hosts.filter(({ fault }) => !fault).sort((a, b) => b.deployedIn - a.deployedIn);
    const isServed = ticking.includes(healthy[0]);
    minutes.push({
      at,
      isPaused,
      isServed,
      offset: healthy[0].release.offset,
      healthy,
      failures: failed.length,
    });
  };
  const minute = async () => {
    if (random(6) < 1) await changeFault(hosts, pick(hosts), random(2) < 1, faults);
    if (random(20) < 1 || minutes.length === 3) {
      const host = pick(hosts);
      isPaused = !isPaused;
      faults['pauses and resumes']++;
      const at = FROM + minutes.length * MINUTE - 1000;
      await host.command([isPaused ? 'pause' : 'resume', host.release.names.paused.name], at);
    }
    await tick(shuffled());
    // A slot that must then be run late is one that the faulty host could lose.
    const faulty = hosts.filter(({ fault }) => fault);
    if (faulty.length === 0 || random(3) >= 1) return;
    faults['minutes without a healthy tick']++;
    await tick(faulty);
    await tick(shuffled());
  };
  const roll = async (release, targets) => {
    for (const host of targets) {
      host.deploy(release, minutes.length);
      for (let left = 1 + random(3); left >= 1; left--) await minute();
    }
  };

  for (const host of hosts) host.deploy(releases[0], 0);
  await minute();
  while (faults.deploys + faults.rollbacks < size) {
    const isRollback = releases.length > 3 && random(4) < 1;
    faults[isRollback ? 'rollbacks' : 'deploys']++;
    if (!isRollback) releases.push(nextRelease(releases.at(-1), random, faults));
    const release = isRollback ? pick(releases.slice(-4, -1)) : releases.at(-1);
    // One in five stops half-way.
    await roll(release, shuffled().slice(0, random(5) < 1 ? 1 : 2));
  }
  for (let left = 2; left > 0; left--) await minute();

  const requests = hosts
    .flatMap(({ api }) => api.requests)
    .map(({ job, at, headers }) => ({ job, at, slot: Date.parse(headers['x-dispatch-scheduled-at']) }));
  return { ...tallyDeploys(minutes, requests), calls: requests.length, faults };
}

/** Half the renames forget `id`. */
function nextRelease({ number, offset, names }, random, faults) {
  const next = { number: number + 1, offset, names: { ...names } };
  for (const [job, { name, id }] of Object.entries(names)) {
    if (random(3) >= 1) continue;
    next.names[job] = { name: `${job}${next.number}`, id: random(2) < 1 ? (id ?? name) : undefined };
    faults.renames++;
  }
  if (random(3) < 1) {
    next.offset = (offset + 1 + Math.floor(random(4))) % 5;
    faults['schedule edits']++;
  }
  return next;
}

/** One host is always left healthy. A fault can pass from one to the other between two ticks. */
async function changeFault(hosts, host, isApi, faults) {
  const wasFaulty = host.fault;
  for (const each of hosts) await each.setFault(undefined);
  if (wasFaulty) return;
  await host.setFault(isApi ? 'api' : 'off');
  faults[isApi ? 'dead APIs' : 'hosts switched off']++;
}

async function openHost(url) {
  const api = await startApi();
  const project = createProject(undefined, {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DISPATCH_STORE_URL: url,
  });
  project.setEnv({});
  const config = followConfig({ manifest: project.path('dispatch.yaml') }, 'calls');
  const host = {
    api,
    deploy(release, minute) {
      if (release === host.release) return;
      const schedules = {
        steady: '* * * * *',
        edited: `${release.offset}-59/5 * * * *`,
        paused: '* * * * *',
      };
      const jobs = Object.entries(release.names).map(([job, names]) => ({
        ...names,
        schedule: schedules[job],
        path: `/${job}`,
      }));
      const defaults = {
        retries: 0,
        description: `release ${release.number}`,
        schedule_policy: { mode: 'always' },
      };
      project.write(`${release.number}.yaml`, JSON.stringify({ defaults, jobs }));
      symlinkSync(`${release.number}.yaml`, project.path('next'));
      renameSync(project.path('next'), project.path('dispatch.yaml'));
      Object.assign(host, { release, deployedIn: minute });
    },
    async setFault(fault) {
      if (host.fault === 'api') await api.restart();
      if (fault === 'api') api.stop();
      project.setEnv({ DEV_CRON_ENABLED: fault !== 'off' });
      host.fault = fault;
    },
    async command(words, at) {
      const { code, stderr } = await project.run(words, { env: { TEST_CLOCK: String(at) }, skew: 0 });
      if (code !== 0) throw new Error(`${words.join(' ')} failed: ${stderr}`);
    },
    tick: () =>
      run({
        work: { kind: 'tick', rounds: 'once' },
        config,
        isRuntimeDirNamed: true,
        wait: 0,
        stop: new AbortController().signal,
        show() {},
        warn() {},
      }),
    async close() {
      api.stop();
      await project.remove();
    },
  };
  return host;
}
