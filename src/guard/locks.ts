/** Database locks keep handlers in different processes from overlapping. A lock is freed when its connection ends. */
import { type Borrowed, borrow } from '../fence/connection.ts';
import { PING_INTERVAL } from '../fence/fence.ts';
import { freeLocks, select, takeAll } from '../fence/lock-sql.ts';
import { parseLockResult } from '../fence/parse.ts';
import type { Database } from './database.ts';

/** Runs `work` on a connection that holds all the locks. If one is taken, it runs nothing and gives false. */
export async function withLocks(
  { pool, timeout }: Database,
  names: string[],
  work: (connection: Borrowed) => Promise<void>,
): Promise<boolean> {
  const connection = await borrow(pool, timeout);
  // The server ends a silent connection, and its locks with it.
  const ping = setInterval(() => connection.query('DO 0').catch(() => {}), PING_INTERVAL);
  try {
    const isOurs = parseLockResult(await select(connection, takeAll(names))) === 1;
    if (isOurs) await work(connection);
    // Closing the connection frees them as well, so a failure here does not fail the work.
    await freeLocks(connection, names).then(connection.release).catch(connection.destroy);
    return isOurs;
  } catch (error) {
    connection.destroy();
    throw error;
  } finally {
    clearInterval(ping);
  }
}
