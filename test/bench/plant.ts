/** The plant manifest in real time, under cron's ticks and under `dispatch run`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { parseDuration } from '../../src/time/duration.ts';
import { startApi } from '../support/api.ts';
import { createProject, shipped, TOKEN } from '../support/project.ts';
import { must, percentile, report } from './measure.ts';

const MINUTE = 60_000;
const SEOUL = 9 * 60 * MINUTE;
const { jobs } = parse(shipped('plant'));
const laneOf = new Map(jobs.map(({ name, lane }) => [name, lane]));

async function likeCron(project, start) {
  const ticks = [];
  for (let minute = 0; minute < 4; minute++) {
    await sleep(start + minute * MINUTE + 1000 - Date.now());
    ticks.push(project.run('--quiet'));
  }
  await Promise.all(ticks);
}

function resident(project, start) {
  project.start(['run'], { stdout: 'ignore' });
  return sleep(start + 4 * MINUTE - Date.now());
}

/** A minute to start up in, which is not counted, and then three. */
async function live(tickUntilDone, onRequest) {
  const start = Math.ceil(Date.now() / MINUTE) * MINUTE;
  const api = await startApi((request, response) => onRequest(request, response, start + MINUTE));
  const project = createProject(shipped('plant'), { DEV_CRON_BASE_URL: api.url, DEV_CRON_TOKEN: TOKEN });
  await tickUntilDone(project, start);
  await project.remove();
  const [from, until] = [start + MINUTE, start + 4 * MINUTE];
  const calls = api.requests
    .map(({ job, at, headers }) => ({
      job,
      at,
      lane: laneOf.get(job),
      slot: Date.parse(headers['x-dispatch-scheduled-at']),
    }))
    .filter(({ slot }) => slot >= from && slot < until);
  return { calls, from, until };
}

function miscounted({ calls, from, until }, counted) {
  let wrong = 0;
  for (const { name, schedule } of counted) {
    for (let slot = from; slot < until; slot += 1000) {
      const expected = (slot + SEOUL) % parseDuration(schedule) === 0 ? 1 : 0;
      wrong += Math.abs(calls.filter((call) => call.job === name && call.slot === slot).length - expected);
    }
  }
  return wrong;
}

async function reportCalm(name, ticks, limit) {
  const calm = await live(ticks, (_, response) => response.end());
  report(
    `${name}, three minutes: slots lost or repeated`,
    miscounted(calm, jobs),
    0,
    `${calm.calls.length} calls`,
  );
  const firsts = new Map(
    calm.calls.toReversed().map((call) => [`${call.lane} ${call.slot}`, call.at - call.slot]),
  );
  const late = [...firsts.values()];
  report(
    `${name}: ms by which a lane's first call is late, p99`,
    percentile(late, 0.99),
    limit,
    `median ${percentile(late, 0.5)}, of ${late.length}`,
  );
}

export const runPlant = () => reportCalm('run, plant', resident, 10);

export async function plant() {
  await reportCalm('plant', likeCron, 50);
  let hasStuck = false;
  const stuck = await live(likeCron, ({ job }, response, from) => {
    const sticks = !hasStuck && job === 'asset-alarm-evaluate' && Date.now() >= from;
    hasStuck ||= sticks;
    setTimeout(() => response.end(), sticks ? 90_000 : 0);
  });
  must(miscounted(stuck, jobs) > 0, 'no lane was stuck');
  report(
    'plant, one lane stuck for 90 s: slots lost by the others',
    miscounted(
      stuck,
      jobs.filter(({ lane }) => lane !== 'asset'),
    ),
    0,
  );
}
