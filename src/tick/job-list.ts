/** Jobs that have come or gone. These writes need no lane's lock, since they commit only if the job's row is unchanged. */
import type { Hosts } from '../hosts/arrive.ts';
import type { Settings } from '../manifest/settings.ts';
import { changesBetween, withoutCall } from '../plan/decide.ts';
import { inForceSince, isDeciding } from '../plan/hosts.ts';
import { disabled, startOf } from '../plan/start.ts';
import { hasSlot } from '../record/run.ts';
import { writeJob } from '../store/ledger.ts';
import { readJobs } from '../store/tables/jobs.ts';
import { readActiveRunsOf } from '../store/tables/runs.ts';
import { type Dispatcher, stampOf } from './dispatcher.ts';
import { openJournal } from './journal.ts';
import { writeOptionsOf } from './lane.ts';
import { readActive } from './read-state.ts';

/** A job that leaves the manifest counts as disabled, so that it has no backlog if it comes back. */
export async function retireRemovedJobs(dispatcher: Dispatcher, settings: Settings): Promise<void> {
  const { store, report } = dispatcher;
  const present = new Set(settings.jobs.map((job) => job.id));
  const journal = openJournal(store.sql, settings.site, report);
  for (const stored of (await readJobs(store.sql)).values()) {
    if (!stored.cursor?.isEnabled || present.has(stored.id)) continue;
    const runs = (await readActiveRunsOf(store.sql, [stored.id])).filter(hasSlot);
    const changes = changesBetween(
      runs,
      runs.map((run) => withoutCall(run, stampOf(dispatcher))),
    );
    const change = { stored, cursor: disabled(stored.cursor, dispatcher.clock.now()), changes };
    journal.defer(writeJob(change, writeOptionsOf({ dispatcher, settings })));
  }
  await journal.commit();
}

/**
 * Gives a cursor to the jobs that were added or enabled in a lane that is busy. If the manifest were edited again before
 * the lane is free, nothing else would know of their slots.
 */
export async function startNewJobs(
  dispatcher: Dispatcher,
  settings: Settings,
  lane: string,
  hosts: Hosts,
): Promise<void> {
  const { store, clock, report } = dispatcher;
  const { self, others } = hosts;
  if (!isDeciding(self, others, self.at) || dispatcher.settings().source !== settings.source) return;
  const now = clock.now();
  const rules = await dispatcher.rules(store.sql, settings, now);
  const jobs = settings.jobs.filter((job) => job.lane === lane);
  const journal = openJournal(store.sql, settings.site, report);
  for (const situation of await readActive(store.sql, rules, jobs, now)) {
    const { job, stored } = situation;
    const { cursor, edit } = startOf({ ...situation, changedAt: inForceSince(job.id, self, others) });
    if (stored.cursor?.isEnabled || !cursor.isEnabled || edit) continue;
    journal.defer(writeJob({ stored, cursor, changes: [] }, writeOptionsOf({ dispatcher, settings })));
  }
  await journal.commit();
}
