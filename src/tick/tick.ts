import { arrive } from '../hosts/arrive.ts';
import { withIds } from '../hosts/identities.ts';
import { defaultRetention } from '../manifest/job-defaults.ts';
import { jobWithId, lanesOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { mayRetireJobs } from '../plan/hosts.ts';
import { CRON_OVERLAP, nextWake } from '../plan/wake.ts';
import { timetableOf } from '../schedule/slots.ts';
import { prune, type Retention } from '../store/retention.ts';
import { readRunning } from '../store/tables/runs.ts';
import { MINUTE } from '../time/duration.ts';
import { type Dispatcher, failureAt } from './dispatcher.ts';
import { retireRemovedJobs, startNewJobs } from './job-list.ts';
import { withLane } from './lane.ts';
import { recover } from './recover.ts';
import { mindingRestores } from './restore.ts';
import { runRound } from './round.ts';
import { type Lanes, watchLanes } from './round-again.ts';

/**
 * A tick makes one round, or stays for its minute's sub-minute slots. `dispatch run` starts a tick just ahead of its
 * minute, and says `at` what instant the first round is to be.
 */
export type Rounds = 'once' | 'for-the-minute' | { at: number };

/** Locking starts a process or a connection, so a lane is locked this long before the slot that it waits for. */
export const LEAD = 150;

/** What happened is in the dispatcher's `entries`. */
export function runTick(dispatcher: Dispatcher, rounds: Rounds): Promise<void> {
  return mindingRestores(dispatcher, () => serveLanes(dispatcher, rounds));
}

export function startOfTick(rounds: Rounds, now: number): number {
  return typeof rounds === 'object' ? rounds.at : now;
}

async function serveLanes(dispatcher: Dispatcher, rounds: Rounds): Promise<void> {
  const { store, clock } = dispatcher;
  const settings = dispatcher.settings();
  const started = startOfTick(rounds, clock.now());
  const hosts = await arrive(dispatcher, store.sql, settings, started);
  if (hosts === 'standby') return;
  const identified = withIds(settings, hosts.self.ids);
  if (mayRetireJobs(hosts.self, hosts.others, started)) await retireRemovedJobs(dispatcher, identified);

  const lanes = lanesOf(settings.jobs);
  // A lane that has left the manifest gets no round, but a call that died in it must still be recorded.
  for (const lane of new Set((await readRunning(store.sql)).map((run) => run.lane))) {
    if (lanes.includes(lane) || (await store.holderOf(lane))) continue;
    await withLane(dispatcher, lane, 'a tick', (round) => recover(round, []));
  }

  const watch = watchLanes(dispatcher, started);
  await Promise.all(
    lanes.map(async (lane) => {
      try {
        const served = await serveLane(dispatcher, lane, rounds, started, watch);
        if (served === 'busy') await startNewJobs(dispatcher, identified, lane, hosts);
      } catch (error) {
        await dispatcher.report(failureAt(clock.now(), settings.site.timezone, error, lane));
      }
    }),
  );
  await prune(store.sql, started, retentionOf(identified), dispatcher.entries.length);
}

/** Makes one round, and more for as long as the minute that `started` has slots to wait for, or a job can go on. */
async function serveLane(
  dispatcher: Dispatcher,
  lane: string,
  rounds: Rounds,
  started: number,
  lanes: Lanes,
): Promise<'done' | 'busy'> {
  const { clock, stop } = dispatcher;
  const overlap = rounds === 'for-the-minute' ? CRON_OVERLAP : 0;
  let slot = startOfTick(rounds, 0);
  while (!stop.aborted) {
    const end = await lanes.during(
      withLane(dispatcher, lane, 'a tick', (round) => waitFor(dispatcher, slot).then(() => runRound(round))),
    );
    if (!end) return 'busy';
    const wake = rounds === 'once' ? undefined : nextWake(lane, end.rules, started, end.now, overlap);
    // The clock was set back during the round. The ticks of the time that it shows now will do the work.
    if (wake !== undefined && wake - clock.now() > 2 * MINUTE) break;
    if (await lanes.shouldGoAgain(end, wake && wake - LEAD)) continue;
    if (wake === undefined) break;
    slot = wake;
    await dispatcher.loadCaller(end.rules.settings);
    await clock.sleep(slot - LEAD - clock.now(), stop);
  }
  return 'done';
}

/** A job that has left the manifest keeps its history for as long as it would by default. */
function retentionOf(settings: Settings): Retention {
  const { history } = settings;
  return {
    shared: history.retention,
    of: ({ id, cursor }) =>
      jobWithId(settings, id)?.retention ??
      (cursor && !history.isRetentionWritten
        ? defaultRetention(timetableOf(cursor).schedule)
        : history.retention),
  };
}

/** If the clock has been set back, the slot is not waited for. */
async function waitFor({ clock, stop }: Dispatcher, slot: number): Promise<void> {
  const early = slot - clock.now();
  // A timer may fire a millisecond early.
  if (early > 0 && early <= 2 * LEAD) await clock.sleep(early + 1, stop);
}
