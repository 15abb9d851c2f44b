import { arrive } from '../hosts/arrive.ts';
import { withIds } from '../hosts/identities.ts';
import { lanesOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { disable } from '../plan/cursor.ts';
import { mayRetireJobs } from '../plan/hosts.ts';
import { CRON_OVERLAP, nextWake } from '../plan/wake.ts';
import { writeCursorMove } from '../store/ledger.ts';
import { prune } from '../store/retention.ts';
import { readCursors } from '../store/tables/cursors.ts';
import { openCalls } from '../store/tables/pending.ts';
import { MINUTE } from '../time/duration.ts';
import { type Dispatcher, failureAt } from './dispatcher.ts';
import { openJournal } from './journal.ts';
import { recordOptionsOf, withLane } from './lane.ts';
import { type Lanes, watchLanes } from './pass-again.ts';
import { LEAD, runPassAt } from './punctual.ts';

/**
 * A tick makes one pass, or stays for its minute's sub-minute slots. `dispatch run` starts one just ahead of its
 * minute, and says `at` what instant the first pass is to be.
 */
export type Passes = 'once' | 'for-the-minute' | { at: number };

/** What happened is in the dispatcher's `entries`. */
export async function runTick(dispatcher: Dispatcher, passes: Passes): Promise<void> {
  const { store, clock } = dispatcher;
  const settings = dispatcher.settings();
  const started = startOf(passes, clock.now());
  const { self, others } = await arrive(dispatcher, store.sql, settings, started);
  if (mayRetireJobs(self, others, started))
    await retireRemovedJobs(dispatcher, withIds(settings, self.ids), started);

  const lanes = lanesOf(settings.jobs);
  // A lane that has left the manifest gets no pass, but a call that died in it must still be recorded.
  const abandoned = new Set((await openCalls(store.sql)).map(({ record }) => record.lane));
  for (const lane of abandoned) {
    if (lanes.includes(lane) || (await store.holderOf(lane))) continue;
    await withLane(dispatcher, lane, 'a tick', async () => {});
  }

  const watch = watchLanes(dispatcher, started);
  await Promise.all(
    lanes.map((lane) =>
      serveLane(dispatcher, lane, passes, started, watch).catch((error) =>
        dispatcher.report(failureAt(clock.now(), settings.site.timezone, error, lane)),
      ),
    ),
  );
  await prune(store.sql, started, settings.history.retention, dispatcher.entries.length);
}

export function startOf(passes: Passes, now: number): number {
  return typeof passes === 'object' ? passes.at : now;
}

/** Passes a lane once, or for as long as the minute that `started` has slots to wait for, or a job can go on. */
async function serveLane(
  dispatcher: Dispatcher,
  lane: string,
  passes: Passes,
  started: number,
  lanes: Lanes,
): Promise<void> {
  const { clock, stop } = dispatcher;
  const overlap = passes === 'for-the-minute' ? CRON_OVERLAP : 0;
  let slot = startOf(passes, 0);
  while (!stop.aborted) {
    const passing = withLane(dispatcher, lane, 'a tick', (pass) => runPassAt(pass, slot));
    const passed = await lanes.during(passing);
    if (!passed) return;
    const wake = passes === 'once' ? undefined : nextWake(lane, passed.rules, started, passed.now, overlap);
    // The clock was set back during the pass. The ticks of the time that it shows now will do the work.
    if (wake !== undefined && wake - clock.now() > 2 * MINUTE) return;
    if (await lanes.shouldPassAgain(passed, wake && wake - LEAD)) continue;
    if (wake === undefined) return;
    slot = wake;
    await dispatcher.loadCaller(passed.rules.settings);
    await clock.sleep(slot - LEAD - clock.now(), stop);
  }
}

/** A job that leaves the manifest counts as disabled, so that it has no backlog if it comes back. */
async function retireRemovedJobs(
  { store, report }: Dispatcher,
  settings: Settings,
  now: number,
): Promise<void> {
  const present = new Set(settings.jobs.map((job) => job.id));
  const journal = openJournal(store.sql, report);
  for (const [job, from] of await readCursors(store.sql)) {
    if (!from.enabled || present.has(job)) continue;
    journal.defer(
      writeCursorMove(
        { ...disable(from, now), job, from, skips: [], dropsOwed: { missed: undefined } },
        recordOptionsOf(settings, now),
      ),
    );
  }
  await journal.commit();
}
