import { countRoots, expectWriter, type Fence, step, withConnection } from './fence.ts';
import { literalOf } from './lock-sql.ts';
import { parseCount } from './parse.ts';

export interface FenceStatus {
  lock_name: string;
  held: boolean;
  /** The server's id of the connection that holds the lock. */
  connection_id: number | null;
  /** Its `user@host`, if this account may see it. */
  holder: string | null;
  synthetic_roots: number;
}

/** Looks without taking the lock, so that asking makes no job skip. */
export function fenceStatus(fence: Fence): Promise<FenceStatus> {
  return withConnection(fence, async (connection) => {
    await expectWriter(connection);
    const { id, holder } = await step('finding the holder', async () => {
      // Without the cast, MySQL 8 makes a DECIMAL of it, which arrives as a string.
      const used = `CAST(COALESCE(IS_USED_LOCK(${literalOf(fence.lockName)}), 0) AS UNSIGNED)`;
      const id = parseCount(await connection.query(`SELECT ${used}`));
      const sql = `SELECT CONCAT(user, '@', host) FROM information_schema.processlist WHERE id = ${id}`;
      return { id, holder: ((await connection.query(sql)) as string[][])[0]?.[0] };
    });
    return {
      lock_name: fence.lockName,
      held: id > 0,
      connection_id: id || null,
      holder: holder ?? null,
      synthetic_roots: await countRoots(connection, fence.syntheticRootsSql ?? 'SELECT 0'),
    };
  });
}
