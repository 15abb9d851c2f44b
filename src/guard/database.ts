/** The guard's use of the API's own pool. */
import { type Borrowed, borrow, type FencePool } from '../fence/connection.ts';
import { literalOf } from '../fence/lock-sql.ts';

export interface Database {
  pool: FencePool;
  timeout: number;
}

/** The flag `SERVER_STATUS_IN_TRANS` of the protocol's OK packet. */
const IN_TRANSACTION = 1;

export async function withBorrowed<T>(
  { pool, timeout }: Database,
  use: (connection: Borrowed) => Promise<T>,
): Promise<T> {
  const connection = await borrow(pool, timeout);
  try {
    const value = await use(connection);
    await connection.release();
    return value;
  } catch (error) {
    connection.destroy();
    throw error;
  }
}

/** Commits one statement and nothing else, and gives the number of rows that it affected. */
export async function write(connection: Borrowed, sql: string): Promise<number> {
  const run = () => connection.query(sql) as Promise<{ affectedRows: number; serverStatus: number }>;
  const first = await run();
  if (!(first.serverStatus & IN_TRANSACTION)) return first.affectedRows;
  // Autocommit is off, or the last borrower left work open that is not ours to commit.
  await connection.query('ROLLBACK');
  const { affectedRows } = await run();
  await connection.query('COMMIT');
  return affectedRows;
}

/**
 * A lock's name is shared by the whole server, which may serve both staging and production. So the name includes the
 * database. The hash keeps it within MySQL's 64 characters.
 */
export function lockNameOf(name: string): string {
  return `SHA2(CONCAT_WS(' ', DATABASE(), ${literalOf(name)}), 256)`;
}
