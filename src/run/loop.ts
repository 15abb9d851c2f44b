/** `dispatch run`: a tick at once and then one for each minute, as cron would start them, until it is stopped. */
import { LEAD } from '../tick/tick.ts';
import type { Clock } from '../time/clock.ts';
import { floorTo, MINUTE } from '../time/duration.ts';

/** It must not reject. `at` is now, or the minute that is about to begin. */
type Tick = (at: number, stop: AbortSignal) => Promise<void>;

export async function everyMinute(tick: Tick, clock: Clock, stop: AbortSignal): Promise<void> {
  // Each has a signal of its own, so that its listeners go with it.
  const running = new Map<AbortController, Promise<unknown>>();
  while (!stop.aborted) {
    // Read anew, since the clock may have jumped or the machine slept. The planner catches up, as under cron.
    const now = clock.now();
    const at = Math.max(now, floorTo(now + 2 * LEAD, MINUTE));
    const own = new AbortController();
    // Not waited for: a slow lane holds up only itself.
    running.set(
      own,
      tick(at, own.signal).finally(() => running.delete(own)),
    );
    await clock.sleep(Math.min(floorTo(at, MINUTE) + MINUTE - LEAD - clock.now(), MINUTE + LEAD), stop);
  }
  for (const own of running.keys()) own.abort();
  await Promise.all(running.values());
}
