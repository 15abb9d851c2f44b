/**
 * How a connection to SQLite waits for a lock that another one holds. The wait is the connection's, and not each
 * statement's: once it has run out, the statements that follow get one try each, until the lock has been free.
 */
import { codeOf } from '../../errors/cause.ts';
import { systemClock } from '../../time/clock.ts';
import { SECOND } from '../../time/duration.ts';

const LONGEST_WAIT = 10 * SECOND;
const LONGEST_PAUSE = 25;

/** After this long with no try, the lock may have been free unseen. So a new wait begins. */
const OUT_OF_DATE = SECOND;

export interface Patience {
  read<T>(statement: () => T): Promise<T>;
  write<T>(statement: () => T): Promise<T>;
}

export function patience(): Patience {
  let locked: { since: number; lastSeen: number } | undefined;

  async function untilUnlocked<T>(statement: () => T): Promise<T> {
    if (locked && performance.now() - locked.lastSeen > OUT_OF_DATE) locked = undefined;
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      try {
        return statement();
      } catch (error) {
        if (!codeOf(error)?.startsWith('SQLITE_BUSY')) throw error;
        const now = performance.now();
        locked = { since: locked?.since ?? now, lastSeen: now };
        if (now - locked.since >= LONGEST_WAIT) throw error;
      }
      await systemClock.sleep(pause);
    }
  }

  return {
    // A read succeeds beside a writer, so it does not show that the lock was free.
    read: untilUnlocked,
    async write(statement) {
      const result = await untilUnlocked(statement);
      locked = undefined;
      return result;
    },
  };
}
