/** What keeps two handlers apart in different processes: locks of the database, which end with their holder. */
import { type Borrowed, borrow } from '../fence/connection.ts';
import { PING_INTERVAL } from '../fence/fence.ts';
import { parseLockResult } from '../fence/parse.ts';
import { type Database, lockNameOf } from './database.ts';

/** Runs `work` on a connection that holds all the locks. False, and no work, if another holds one of them. */
export async function withLocks(
  { pool, timeout }: Database,
  names: string[],
  work: (connection: Borrowed) => Promise<void>,
): Promise<boolean> {
  const each = (call: (name: string) => string) => names.map(lockNameOf).map(call);
  const connection = await borrow(pool, timeout);
  // The server ends a silent connection, and its locks with it.
  const ping = setInterval(() => connection.query('DO 0').catch(() => {}), PING_INTERVAL);
  try {
    const take = `SELECT ${each((name) => `GET_LOCK(${name}, 0)`).join(' AND ')}`;
    const isOurs = parseLockResult(await connection.query(take)) === 1;
    if (isOurs) await work(connection);
    // Closing the connection frees them as well, so a failure here casts no doubt on the work.
    await connection
      .query(`DO ${each((name) => `RELEASE_LOCK(${name})`).join(', ')}`)
      .then(connection.release)
      .catch(connection.destroy);
    return isOurs;
  } catch (error) {
    connection.destroy();
    throw error;
  } finally {
    clearInterval(ping);
  }
}
