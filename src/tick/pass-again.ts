/** Whether a tick should pass a lane again at once, and not leave that to the next. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isRecord } from '../record/events.ts';
import { MINUTE } from '../time/duration.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Passed } from './pass.ts';

export interface Lanes {
  /** Notes a pass, from when it asks for its lock. */
  during<T>(pass: Promise<T>): Promise<T>;
  /** It waits no longer than `until`, nor than the other lanes' passes last. */
  shouldPassAgain(passed: Passed, until: number | undefined): Promise<boolean>;
}

export function watchLanes({ clock, entries, stop }: Dispatcher, started: number): Lanes {
  const underWay = new Set<Promise<unknown>>();
  const waiting = new Set<Passed>();
  const hasPassed = ({ awaited, reportedBefore }: Passed) =>
    entries
      .slice(reportedBefore)
      .some((entry) => isRecord(entry) && entry.outcome === 'PASS' && awaited.has(entry.job_name));

  return {
    during(pass) {
      const ended: Promise<unknown> = pass.catch(() => {}).finally(() => underWay.delete(ended));
      underWay.add(ended);
      return pass;
    },
    async shouldPassAgain(passed, until) {
      // After its minute a backlog is the next tick's, or ticks would pile up behind one that never ends.
      if (passed.hasMore && Math.abs(clock.now() - started) < MINUTE) return true;
      if (passed.awaited.size === 0) return false;
      const done = new AbortController();
      const timeUp =
        until === undefined ? [] : [clock.sleep(until - clock.now(), done.signal).then(() => done.abort())];
      waiting.add(passed);
      try {
        while (!hasPassed(passed)) {
          if (done.signal.aborted || stop.aborted) return false;
          // A lane in the middle of the chain may be about to start its next pass.
          if (underWay.size === 0 && ![...waiting].some(hasPassed)) return false;
          if (underWay.size > 0) await Promise.race([...underWay, ...timeUp]);
          await nextTurn();
        }
        return true;
      } finally {
        waiting.delete(passed);
        done.abort();
      }
    },
  };
}
