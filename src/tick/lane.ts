import type { Result } from '../call/result.ts';
import { InputError } from '../errors/expected.ts';
import { withStoredIds } from '../hosts/identities.ts';
import type { Transport } from '../http/exchange.ts';
import type { RouteList } from '../http/guard-wire.ts';
import { type Job, jobWithId } from '../manifest/manifest.ts';
import { isSwitchedOn, type Settings } from '../manifest/settings.ts';
import type { Rules } from '../plan/rules.ts';
import { eventAt, type TickEvent } from '../record/events.ts';
import type { WriteOptions } from '../store/ledger.ts';
import { describeHolder, GATE, HOLD, passGate } from '../store/locks/hold.ts';
import type { LaneLock } from '../store/store.ts';
import { noteBusy, noteHold } from '../store/tables/periods.ts';
import type { Dispatcher } from './dispatcher.ts';
import { type Journal, openJournal } from './journal.ts';

/** A lane's turn at its jobs, while its lock is held. */
export interface Round {
  dispatcher: Dispatcher;
  lane: string;
  lock: LaneLock;
  journal: Journal;
  settings: Settings;
  /** Origins that were unreachable. Their later jobs are not tried, so that none overtakes a pending one. */
  down: Set<string>;
  /** By their addresses, the guards' lists of routes, or why one could not be read. */
  lists: Map<string, RouteList | Result>;
}

/** Locks a lane, does `work` and releases it. Undefined when the lock could not be had. */
export async function withLane<T>(
  dispatcher: Dispatcher,
  lane: string,
  purpose: string,
  work: (round: Round) => Promise<T>,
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
    const round = openRound(dispatcher, settings, lane, lock);
    return await work(round).finally(round.journal.close);
  } finally {
    await lock.release();
  }
}

export function openRound(dispatcher: Dispatcher, settings: Settings, lane: string, lock: LaneLock): Round {
  const journal = openJournal(lock.sql, settings.site, dispatcher.report);
  return { dispatcher, lane, lock, journal, settings, down: new Set(), lists: new Map() };
}

/**
 * Read anew before each call, so that a pause or a switch takes effect in a round that is already running. The rest of
 * an edit waits for the next round. It throws when an edit is refused, since that may have been meant as a switch.
 */
export async function currentRules({ dispatcher, settings, lock }: Round): Promise<Rules> {
  const { source, enabled, env } = dispatcher.settings();
  const switches = { enabled, env: { ...settings.env, enabled: env.enabled, destructive: env.destructive } };
  const switched = source === settings.source ? settings : { ...settings, ...switches };
  return dispatcher.rules(lock.sql, switched, dispatcher.clock.now());
}

/** For a question to the API, which ends when the round has to. */
export async function transportOf({ dispatcher, settings, lock }: Round): Promise<Transport> {
  const { exchange } = await dispatcher.loadCaller(settings);
  return { exchange, signals: [dispatcher.cutOff, lock.lost] };
}

export function hasBeenEdited({ dispatcher, settings }: Round): boolean {
  return dispatcher.settings().source !== settings.source;
}

/** Whether an edit since the round began has switched off the job or the dispatcher, or made the job destructive. */
export function hasBeenStopped(round: Round, { name, destructive }: Job): boolean {
  if (!hasBeenEdited(round)) return false;
  const edited = round.dispatcher.settings();
  const job = edited.jobs.find((each) => each.name === name);
  return !isSwitchedOn(edited) || !job?.enabled || (job.destructive && !destructive);
}

export function writeOptionsOf({
  dispatcher,
  settings,
}: Pick<Round, 'dispatcher' | 'settings'>): WriteOptions {
  const alertsPass = (jobId: string) => jobWithId(settings, jobId)?.alert.onPass ?? false;
  return { now: dispatcher.clock.now(), history: settings.history.enabled, alerts: true, alertsPass };
}

export function reportEvent(
  { dispatcher, settings, lane }: Round,
  event: TickEvent['event'],
  message: string,
) {
  return dispatcher.report(eventAt(dispatcher.clock.now(), settings.site.timezone, event, message, lane));
}

async function reportBusy({ store, clock, report }: Dispatcher, lane: string, asked: number, zone: string) {
  const found = (await store.holderOf(lane)) ?? (await store.holderOf(GATE));
  const holder = describeHolder(found, zone);
  if (found?.purpose === HOLD)
    await noteHold(store.sql, { from: Math.min(found.since, asked), until: clock.now() });
  await report(eventAt(clock.now(), zone, 'lock-busy', `Lane ${lane} is busy: held by ${holder}.`, lane));
  await noteBusy(store.sql, lane, { from: asked, until: clock.now() + 1 }, holder);
}
