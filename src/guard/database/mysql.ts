import { createHash } from 'node:crypto';
import type { Borrowed, FencePool } from '../../fence/connection.ts';
import { freeLocks, literalOf, select } from '../../fence/lock-sql.ts';
import { onlyValue, parseLockResult } from '../../fence/parse.ts';
import type { Database, Lock } from './database.ts';

export interface OkPacket {
  affectedRows: number;
  serverStatus: number;
}

/** A pool with promises wraps one with callbacks, which has the settings. */
interface Limited {
  pool?: Limited;
  config?: { connectionLimit: number };
}

/** Gives a lock's name on the server, as SQL. */
type NameOf = (name: string) => string;

/** The names of the locks that a connection has still to free. */
const heldLocks = new WeakMap<Borrowed, string[]>();

export function mysqlDatabase(pool: FencePool, timeout: number): Database {
  let nameOf: NameOf | undefined;
  return {
    pool,
    timeout,
    size: sizeOf(pool),
    held: 0,
    async lock(connection, locks, shortcut) {
      nameOf ??= await namingOn(connection);
      const named = nameOf;
      // In a WHERE, the server may reorder or skip the parts of an AND or an OR.
      const takeAll = locks
        .flatMap((lock) => stepsToTake(lock, named))
        .reduceRight((rest, step) => `CASE ${step} WHEN 1 THEN ${rest} WHEN 0 THEN 0 END`);
      const names = locks.flatMap(({ name, mode }) => (mode === 'exclusive' ? [soleOf(name), name] : name));
      const own = names.map(named);
      const free = async () => heldLocks.delete(connection) && freeLocks(connection, own);
      heldLocks.set(connection, own);
      if (shortcut) {
        if (await shortcut(connection, takeAll)) return { hasAll: true, free };
        // A lock that is taken twice must be freed twice.
        await freeLocks(connection, own);
      }
      return { hasAll: parseLockResult(await select(connection, takeAll)) === 1, free };
    },
  };
}

/** A limit of 0 means none. */
function sizeOf(given: FencePool & Limited): number {
  return (given.pool ?? given).config?.connectionLimit || Infinity;
}

/**
 * Saves a round trip: the work's last write frees the locks, just before it commits. `write` gets an expression that
 * frees them and is always 0, and says whether it wrote a row with that.
 */
export async function writeAndFree(
  connection: Borrowed,
  write: (zero: string) => Promise<boolean>,
): Promise<boolean> {
  const releases = heldLocks.get(connection)?.map((name) => `RELEASE_LOCK(${name})`);
  const isWritten = await write(releases ? `0 * LENGTH(CONCAT_WS('', ${releases}))` : '0');
  if (isWritten) heldLocks.delete(connection);
  return isWritten;
}

/**
 * MySQL has no shared locks. So the first sharer takes the lock, and later ones go on without it, unless its holder
 * has said that it is the sole one. Once the first sharer has ended, the others no longer keep a sole holder out.
 */
function stepsToTake({ name, mode }: Lock, nameOf: NameOf): string[] {
  const lock = `GET_LOCK(${nameOf(name)}, 0)`;
  if (!mode) return [lock];
  const sole = nameOf(soleOf(name));
  return mode === 'shared' ? [`IF(${lock}, 1, IS_FREE_LOCK(${sole}))`] : [`GET_LOCK(${sole}, 0)`, lock];
}

/** The name of the second lock, which only an exclusive holder takes. */
function soleOf(name: string): string {
  return `sole ${name}`;
}

/**
 * A lock's name is shared by the whole server, which may serve both staging and production. So the name includes the
 * database. The hash keeps it within MySQL's 64 characters.
 */
export function lockNameOf(name: string): string {
  return `SHA2(CONCAT_WS(' ', DATABASE(), ${literalOf(name)}), 256)`;
}

/** Gives the same names as `lockNameOf`, but hashes them in this process, which costs less than in the server. */
async function namingOn(connection: Borrowed): Promise<NameOf> {
  const hex = onlyValue(await select(connection, "HEX(CONCAT_WS(' ', DATABASE(), ''))"));
  const start = Buffer.from(String(hex), 'hex');
  return (name) => `'${createHash('sha256').update(start).update(name).digest('hex')}'`;
}

/**
 * Commits one statement and nothing else, and gives the number of rows that it affected. The statement may be run
 * twice, unless it is to be tried `once`, and then it may do nothing.
 */
export async function write(connection: Borrowed, sql: string, tries?: 'once'): Promise<number> {
  const run = () => connection.query(sql) as Promise<OkPacket>;
  const first = await run();
  if (!isInTransaction(first)) return first.affectedRows;
  // Autocommit is off, or the last borrower left work open that is not ours to commit.
  await connection.query('ROLLBACK');
  if (tries === 'once') return 0;
  const { affectedRows } = await run();
  await connection.query('COMMIT');
  return affectedRows;
}

/** Reads the flag `SERVER_STATUS_IN_TRANS`. */
export function isInTransaction({ serverStatus }: OkPacket): boolean {
  return (serverStatus & 1) === 1;
}
