/** For `doctor`: a store can open, and answer what `status` asks, and still fail every tick. */
import { ExpectedError } from '../errors/expected.ts';
import type { Sql } from './engine/sql.ts';
import { TABLES } from './schema/tables.ts';
import { writeMeta } from './tables/meta.ts';

/** It throws unless the store, opened to read, is whole and takes a write. */
export async function examineStore(sql: Sql): Promise<void> {
  for (const { name } of TABLES) await sql.all(`SELECT * FROM ${name} LIMIT 1`);
  await checkIntegrity(sql);
  if (sql.engine === 'sqlite') await sql.run('PRAGMA query_only = OFF');
  // Only a commit meets a full disk. It leaves the revision alone, since a higher one could hide a restore.
  await writeMeta(sql, 'examined', crypto.randomUUID());
}

/** It throws if SQLite finds a fault in the file. A server looks after its own. */
export async function checkIntegrity(sql: Sql): Promise<void> {
  const fault = await findFault(sql);
  if (fault)
    throw new ExpectedError(
      `The store is damaged: ${fault}. Restore a backup with \`dispatch store restore FILE\`.`,
    );
}

export async function findFault(sql: Sql): Promise<string | undefined> {
  if (sql.engine !== 'sqlite') return undefined;
  const [found] = await sql.all<{ integrity_check: string }>('PRAGMA integrity_check(1)');
  return found?.integrity_check === 'ok' ? undefined : String(found?.integrity_check).replace(/\s+/g, ' ');
}
