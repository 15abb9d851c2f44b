import { hostname } from 'node:os';
import { BusyError } from '../../errors/expected.ts';
import { SECOND } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import type { Queries } from '../engine/sql.ts';
import type { Holder, LaneLock, LockRequest, Store } from '../store.ts';
import { readMeta, writeMeta } from '../tables/meta.ts';
import { noteHold } from '../tables/periods.ts';

/** The purpose that `dispatch hold` gives. */
export const HOLD = 'dispatch hold';

/** `dispatch hold` takes this with the lanes, for any lane that its deploy adds. It sorts after every lane's name. */
export const GATE = '~gate';

/** No lane can have these names. The first sorts before the second, and both before every lane's. */
export const MIGRATION_LOCK = '(migration)';
export const ALERTS_LOCK = '.alerts';

export interface Hold {
  lanes: string[];
  purpose: string;
  /** For all the lanes together. */
  wait: number;
  timezone: string;
  stop?: AbortSignal;
}

/** Does `work` while no round can run. Lanes are taken in one order, so two holders cannot deadlock. */
export async function holdingLanes<T>(
  store: Store,
  { lanes, purpose, wait, timezone, stop }: Hold,
  work: (lost: AbortSignal, locks: LaneLock[]) => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + wait;
  const locks: LaneLock[] = [];
  try {
    for (const lane of lanes.toSorted()) {
      const lock = await store.lock(lane, {
        holder: holderFor(purpose),
        stop,
        wait: Math.max(0, Math.ceil(deadline - performance.now())),
      });
      if (!lock) throw busyError(await describeBusyLane(store, lane, timezone));
      locks.push(lock);
    }
    return await work(AbortSignal.any(locks.map(({ lost }) => lost)), locks);
  } finally {
    for (const lock of locks) await lock.release();
  }
}

/** This process, from now on. */
export function holderFor(purpose: string): Holder {
  return { purpose, pid: process.pid, host: hostname(), since: Date.now() };
}

export async function describeBusyLane(store: Store, lane: string, zone: string): Promise<string> {
  return `Lane ${lane} is busy: held by ${describeHolder(await store.holderOf(lane), zone)}`;
}

/** For a command whose wait has run out. */
export function busyError(obstacle: string): BusyError {
  return new BusyError(`${obstacle}. Try again, or with a longer --wait.`);
}

/** Gives the lock back if `check` fails on it. There is nothing to check when it was not taken. */
export async function releasingOnError(
  lock: LaneLock | undefined,
  check: (lock: LaneLock) => unknown,
): Promise<LaneLock | undefined> {
  try {
    if (lock) await check(lock);
    return lock;
  } catch (error) {
    await lock?.release();
    throw error;
  }
}

/** Stores the time of a hold, so the planner knows which slots were held on purpose. A failed write must not fail a deploy. */
export async function notingHold<T>(queries: Queries, work: () => Promise<T>): Promise<T> {
  const from = Date.now();
  const note = () => noteHold(queries, { from, until: Date.now() }).catch(() => {});
  await note();
  const timer = setInterval(note, 20 * SECOND);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    await note();
  }
}

/** Makes rounds wait at the gate, which the caller holds. A store that takes no write takes no claim either. */
export async function behindGate<T>(queries: Queries, work: () => Promise<T>): Promise<T> {
  const set = (state: string) => writeMeta(queries, 'gate', state).catch(() => {});
  await set('closed');
  return work().finally(() => set('open'));
}

/**
 * Gives what is left of the wait, or undefined if a hold outlasted it. Taking a lock starts a process, so the gate's is
 * taken only while the store has it as closed. Whoever gets it then knows that the hold is over, and opens the gate.
 */
export async function passGate(store: Store, request: LockRequest): Promise<number | undefined> {
  if ((await readMeta(store.sql, 'gate')) !== 'closed') return request.wait;
  const deadline = performance.now() + request.wait;
  const lock = await store.lock(GATE, request);
  if (!lock) return undefined;
  await writeMeta(lock.sql, 'gate', 'open').finally(lock.release);
  return Math.max(0, Math.ceil(deadline - performance.now()));
}

export function describeHolder(holder: Holder | undefined, zone: string): string {
  if (!holder) return 'a process that has just freed it';
  const who = holder.pid ? `${holder.purpose} (pid ${holder.pid} on ${holder.host})` : 'another program';
  return `${who} since ${formatInstant(holder.since, zone)}`;
}
