import { hostname } from 'node:os';
import { BusyError } from '../../errors/expected.ts';
import { SECOND } from '../../time/duration.ts';
import { formatInstant } from '../../time/zone.ts';
import type { Queries } from '../engine/sql.ts';
import type { Holder, LaneLock, Store } from '../store.ts';
import { noteHold } from '../tables/periods.ts';

/** The purpose that `dispatch hold` gives. */
export const HOLD = 'dispatch hold';

export interface Hold {
  lanes: string[];
  purpose: string;
  /** For all the lanes together. */
  wait: number;
  timezone: string;
}

/** Does `work` while no pass can run. Lanes are taken in one order, so two holders cannot deadlock. */
export async function holdingLanes<T>(
  store: Store,
  { lanes, purpose, wait, timezone }: Hold,
  work: (lost: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + wait;
  const locks: LaneLock[] = [];
  try {
    for (const lane of lanes.toSorted()) {
      const holder = { purpose, pid: process.pid, host: hostname(), since: Date.now() };
      const lock = await store.lock(lane, {
        holder,
        wait: Math.max(0, Math.ceil(deadline - performance.now())),
      });
      if (!lock) {
        const other = describeHolder(await store.holderOf(lane), timezone);
        throw new BusyError(`Lane ${lane} is busy: held by ${other}. Try again, or with a longer --wait.`);
      }
      locks.push(lock);
    }
    return await work(AbortSignal.any(locks.map(({ lost }) => lost)));
  } finally {
    for (const lock of locks) await lock.release();
  }
}

/** Tells the planner when slots were overtaken on purpose. That is a courtesy, and must not fail a deploy. */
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

export function describeHolder(holder: Holder | undefined, zone: string): string {
  if (!holder) return 'a process that has just let go';
  const who = holder.pid ? `${holder.purpose} (pid ${holder.pid} on ${holder.host})` : 'another program';
  return `${who} since ${formatInstant(holder.since, zone)}`;
}
