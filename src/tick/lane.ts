import type { Result } from '../call/result.ts';
import { InputError } from '../errors/expected.ts';
import { withStoredIds } from '../hosts/identities.ts';
import type { RouteList } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { isSwitchedOn, type Settings } from '../manifest/settings.ts';
import type { Rules } from '../plan/rules.ts';
import { eventAt, type TickEvent } from '../record/events.ts';
import { writeEnd } from '../store/ledger.ts';
import { describeHolder, GATE, HOLD, passGate } from '../store/locks/hold.ts';
import type { LaneLock } from '../store/store.ts';
import { openCalls } from '../store/tables/pending.ts';
import { noteBusy, noteHold } from '../store/tables/periods.ts';
import type { RecordOptions } from '../store/tables/results.ts';
import type { Dispatcher } from './dispatcher.ts';
import { type Journal, openJournal } from './journal.ts';

/** A lane while its lock is held. */
export interface Pass {
  dispatcher: Dispatcher;
  lane: string;
  lock: LaneLock;
  journal: Journal;
  settings: Settings;
  /** Origins that were unreachable. Their later jobs are not tried, so that none overtakes an owed one. */
  down: Set<string>;
  /** By their addresses, the guards' lists of routes, or why one could not be read. */
  lists: Map<string, RouteList | Result>;
}

/** Locks a lane, recovers it, does `work` and releases it. Undefined when the lock could not be had. */
export async function withLane<T>(
  dispatcher: Dispatcher,
  lane: string,
  purpose: string,
  work: (pass: Pass) => Promise<T>,
): Promise<T | undefined> {
  const { store, clock, host, wait, stop } = dispatcher;
  const { site, env } = dispatcher.settings();
  const asked = clock.now();
  const request = { holder: { purpose, pid: process.pid, host, since: asked }, wait, stop };
  const left = await passGate(store, request);
  const lock = left === undefined ? undefined : await store.lock(lane, { ...request, wait: left });
  if (!lock) {
    if (!stop.aborted) await reportBusy(dispatcher, lane, asked, site.timezone);
    return undefined;
  }
  try {
    // A deploy may have changed the manifest while we waited.
    const settings = await withStoredIds(lock.sql, dispatcher.settings());
    if (settings.env.storeUrl !== env.storeUrl || settings.site.runtimeDir !== site.runtimeDir) {
      throw new InputError('The store was changed during this tick. The next tick will use the new one.');
    }
    const journal = openJournal(lock.sql, dispatcher.report);
    const pass = { dispatcher, lane, lock, journal, settings, down: new Set<string>(), lists: new Map() };
    await recover(pass);
    return await work(pass).finally(() => journal.commit());
  } finally {
    await lock.release();
  }
}

/**
 * Read anew before each call, so that a pause or a switch takes effect in a pass that is already running. The rest of
 * an edit waits for the next pass. It throws when an edit is refused, since that may have been meant as a switch.
 */
export async function currentRules({ dispatcher, settings, lock }: Pass): Promise<Rules> {
  const { source, enabled, env } = dispatcher.settings();
  const switches = { enabled, env: { ...settings.env, enabled: env.enabled, destructive: env.destructive } };
  const switched = source === settings.source ? settings : { ...settings, ...switches };
  return dispatcher.rules(lock.sql, switched, dispatcher.clock.now());
}

/** Whether an edit since the pass began has switched off the job, or the dispatcher. */
export function hasBeenSwitchedOff({ dispatcher, settings }: Pass, { name }: Job): boolean {
  const edited = dispatcher.settings();
  if (edited.source === settings.source) return false;
  return !isSwitchedOn(edited) || edited.jobs.some((job) => job.name === name && !job.enabled);
}

export function recordOptionsOf({ history, env, awaited }: Settings, now: number): RecordOptions {
  return { now, history: history.enabled, alerts: env.alertUrl !== undefined, awaited };
}

export function reportEvent(
  { dispatcher, settings, lane }: Pass,
  event: TickEvent['event'],
  message: string,
) {
  return dispatcher.report(eventAt(dispatcher.clock.now(), settings.site.timezone, event, message, lane));
}

/** We hold the lock, so whoever claimed these is gone. They may have been sent, and are never sent again. */
async function recover({ dispatcher, lane, lock, journal, settings }: Pass): Promise<void> {
  const options = recordOptionsOf(settings, dispatcher.clock.now());
  for (const { record } of await openCalls(lock.sql)) {
    if (record.lane === lane) await journal.commit(writeEnd(record, { kind: 'may-have-run' }, options));
  }
}

async function reportBusy({ store, clock, report }: Dispatcher, lane: string, asked: number, zone: string) {
  const found = (await store.holderOf(lane)) ?? (await store.holderOf(GATE));
  const holder = describeHolder(found, zone);
  if (found?.purpose === HOLD)
    await noteHold(store.sql, { from: Math.min(found.since, asked), until: clock.now() });
  await report(eventAt(clock.now(), zone, 'lock-busy', `Lane ${lane} is busy: held by ${holder}.`, lane));
  await noteBusy(store.sql, lane, { from: asked, until: clock.now() + 1 }, holder);
}
