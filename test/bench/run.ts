/** `dispatch run`, which starts no process for a tick. */
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { startApi } from '../support/api.ts';
import { API_TOKEN, job } from '../support/project.ts';
import { startRunner } from '../support/runner.ts';
import { BARE_ENV, interleaved, must, percentile, report, reportRatio } from './measure.ts';
import { curls } from './peers.ts';
import { fourteen, tickedProject } from './ticks.ts';

const MINUTE = 60_000;
const minuteOf = (instant) => Math.floor(instant / MINUTE) * MINUTE;
const TODAY = { from: undefined };
const proc = (pid, name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');

/** From the slot until the last record has been read from standard output. */
export async function runPass() {
  const api = await startApi();
  const runner = await startRunner(await tickedProject(api, fourteen('* * * * *')), [], TODAY);
  await runner.first;
  let [minute, lastPrinted] = [minuteOf(Date.now()) + MINUTE, 0];
  runner.child.stdout.on('data', () => (lastPrinted = performance.now()));
  const passes = [];
  const { curl } = await interleaved(41, {
    pass: {
      async run() {
        const slot = performance.now() + 300;
        minute += MINUTE;
        must((await runner.tick(minute - 300)) === 'passed', 'a tick failed');
        const records = runner.records().filter(({ scheduled_at }) => Date.parse(scheduled_at) === minute);
        must(records.length === 14, 'a tick did not run 14 jobs');
        passes.push(lastPrinted - slot);
      },
    },
    curl: curls(api, 14),
  });
  reportRatio('run: round of 14 due jobs / 14 curl processes', percentile(passes, 0.5), curl, 0.15);
}

/** In real time, since a process that has slept for a minute is slower than one that has just ticked. */
export async function runIdle() {
  const idle = async () => tickedProject(await startApi(), fourteen('0 0 29 2 *'));
  const [project, other] = [await idle(), await idle()];
  const { pid } = project.start(['run']);
  await sleep(minuteOf(Date.now()) + 1.25 * MINUTE - Date.now());
  const [before, minutes, ticks] = [cpuOf(pid), 5, 40];
  let cold = 0;
  for (let minute = 0; minute < minutes; minute++) {
    const end = sleep(MINUTE);
    const start = childrenCpuOf(process.pid);
    for (let tick = 0; tick < ticks / minutes; tick++) await other.run('--quiet');
    cold += childrenCpuOf(process.pid) - start;
    await end;
  }
  const used = cpuOf(pid) - before;
  must(Date.parse((await project.json('status')).last_tick_at) === minuteOf(Date.now()), 'ticks stopped');
  reportRatio('run: CPU of an idle minute / of a cold idle tick', used / minutes, cold / ticks, 0.1);
}

/** In ms: of each thread, and of the `flock` processes that it has waited for. */
function cpuOf(pid) {
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => proc(pid, `task/${id}/schedstat`));
  return threads.reduce((sum, text) => sum + Number.parseInt(text, 10) / 1e6, childrenCpuOf(pid));
}

function childrenCpuOf(pid) {
  const [user, system] = proc(pid, 'stat').split(') ')[1].split(' ').slice(13);
  return (Number(user) + Number(system)) * 10;
}

/** Every 100 ticks have an edit, a refused manifest, a new token, a refused connection and a failed call. */
export async function runMemory() {
  let status = 200;
  const api = await startApi((_, response) => response.writeHead(status).end());
  const hook = await startApi();
  const manifest = (edit) => ({
    defaults: { schedule_policy: { mode: 'always' } },
    jobs: [job('a', '* * * * *', { path: `/a?${edit}` }), job('b', '*/5 * * * *', { lane: 'other' })],
  });
  const project = await tickedProject(api, manifest(0), { DISPATCH_ALERT_URL: hook.url });
  const runner = await startRunner(project, [], { ...TODAY, stdout: 'ignore' });
  const troubles = {
    10: (tick) => project.setManifest(manifest(tick)),
    30: () => project.setManifest('jobs: ['),
    31: (tick) => project.setManifest(manifest(tick)),
    40: (tick) => project.setEnv({ DEV_CRON_TOKEN: String(tick).padStart(32, 't') }),
    50: api.stop,
    51: api.restart,
    70: () => (status = 500),
    71: () => (status = 200),
  };
  const { pid } = runner.child;
  const look = async () => {
    await sleep(500);
    return {
      ...(await runner.ask()),
      mib: Number(/VmRSS:\s*(\d+)/.exec(proc(pid, 'status'))[1]) / 1024,
      descriptors: readdirSync(`/proc/${pid}/fd`).length,
    };
  };

  await runner.first;
  const start = minuteOf(Date.now()) + MINUTE;
  let [early, failed] = [undefined, 0];
  for (let tick = 1; tick <= 10_000; tick++) {
    await troubles[tick % 100]?.(tick);
    if ((await runner.tick(start + tick * MINUTE)) === 'failed') failed++;
    if (tick === 1000) early = await look();
  }
  const late = await look();
  // 300 ticks fail, and each makes the heartbeat fail for five minutes, which are five or six ticks.
  must(failed >= 1500 && failed <= 1800 && hook.requests.length > 0, `${failed} heartbeats failed`);
  must(!runner.output.stderr.includes('MaxListeners'), 'listeners have piled up on a signal');
  const both = (key) => `${Math.round(early[key])}, then ${Math.round(late[key])}`;
  report('run: memory after 10,000 ticks / after 1,000', late.mib / early.mib, 1.1, `MiB: ${both('mib')}`);
  report('run: MiB after 10,000 ticks', late.mib, 100);
  for (const key of ['descriptors', 'listeners', 'timers'])
    report(`run: ${key} gained since tick 1,000`, late[key] - early[key], 0, both(key));
}

const FLOOD = `for (let i = 0; i < 64; i++) {
  const ask = () => socket.write('GET /metrics HTTP/1.1\\r\\nhost: localhost\\r\\nauthorization: Bearer ${API_TOKEN}\\r\\n\\r\\n');
  const socket = net.connect(process.argv[1], '127.0.0.1', ask).on('data', () => { process.stdout.write('.'); ask(); });
}`;

export async function runFlooded() {
  const api = await startApi();
  const jobs = [job('a', '1s', { schedule_policy: { mode: 'always' } })];
  const project = await tickedProject(api, jobs, { DISPATCH_API_TOKEN: API_TOKEN });
  const child = project.start(['run', '--serve', '--port', '0']);
  const port = await new Promise((resolve) =>
    child.stderr.once('data', (text) => resolve(/:(\d+)\./.exec(text)[1])),
  );
  await sleep(2000);
  api.requests.length = 0;
  const { stdout } = await execa(process.execPath, ['-e', FLOOD, port], {
    ...BARE_ENV,
    timeout: MINUTE,
    reject: false,
  });
  const late = api.requests.map(({ at, headers }) => at - Date.parse(headers['x-dispatch-scheduled-at']));
  must(late.length >= 59 && stdout.length > 1000, `${late.length} calls, ${stdout.length} replies`);
  const detail = `median ${percentile(late, 0.5)}, beside ${stdout.length} requests`;
  report('run --serve under a flood: ms by which a call is late, worst', Math.max(...late), 50, detail);
}
