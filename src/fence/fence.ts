import { createHash } from 'node:crypto';
import { type Borrowed, borrow, type FencePool } from './connection.ts';
import { FenceError } from './error.ts';
import { freeLocks, literalOf, select, takeAll } from './lock-sql.ts';
import { expectOne, onlyValue, parseCount, parseLockResult } from './parse.ts';

export interface Fence {
  pool: FencePool;
  lockName: string;
  /** Without it, only the lock is taken: that is the data tool's side of the fence. */
  syntheticRootsSql: string | undefined;
  /** For getting a connection, and for each query. */
  timeout: number;
  /** Locks of the caller's own, as SQL. They are taken and released with the fence's, which saves two statements. */
  alongside?: string[];
}

/** `busy` means that another connection holds one of the locks in `alongside`. */
type FenceResult<T> = { kind: 'passed'; value: T } | { kind: 'maintenance' | 'busy' };

type Work<T> = (lost: AbortSignal, connection: Borrowed) => Promise<T>;

export const DEFAULT_TIMEOUT = 5000;

/** Under the shortest `wait_timeout` that a server can have, which would silently free the lock. */
export const PING_INTERVAL = 500;

/** The flag `SERVER_STATUS_AUTOCOMMIT` of the protocol's OK packet. */
const AUTOCOMMIT = 2;

/** Answers that no lock function gives. */
const STILL_COUNTING = 2;
const BUSY = 3;
const READ_ONLY = 4;

/** As text, since some servers give these as numbers and some as words. Aurora's readers set only the second. */
const IS_WRITER = "(CONCAT(@@read_only) IN ('0', 'OFF') AND CONCAT(@@innodb_read_only) IN ('0', 'OFF'))";

/**
 * Runs `work` holding the lock, with no synthetic root in the database. It throws a FenceError if the fence cannot
 * be checked, even after `work` went well. `lost` aborts as soon as the lock is known to be gone.
 */
export function withFence<T>(fence: Fence, work: Work<T>): Promise<FenceResult<T>> {
  const { alongside = [] } = fence;
  const name = literalOf(fence.lockName);
  return withConnection(fence, async (connection) => {
    const state = await enter(connection, fence);
    if (state === 'busy' || state === 'taken') {
      await step('releasing the lock', () => freeLocks(connection, alongside));
      return { kind: state === 'busy' ? state : 'maintenance' };
    }
    const settled = state === 'clear' ? await keepingAlive(connection, name, work) : undefined;
    await release(connection, [name, ...alongside]);
    if (!settled) return { kind: 'maintenance' };
    if (settled.status === 'rejected') throw settled.reason;
    return { kind: 'passed', value: settled.value };
  });
}

/** A connection goes back to the pool only after a clean finish: a pooled one would keep its lock. */
export async function withConnection<T>(fence: Fence, use: (connection: Borrowed) => Promise<T>): Promise<T> {
  const connection = await step('connecting', () => borrow(fence.pool, fence.timeout));
  try {
    const value = await use(connection);
    await step('returning the connection', () => connection.release());
    return value;
  } catch (error) {
    connection.destroy();
    throw error;
  }
}

export function countRoots(connection: Borrowed, sql: string): Promise<number> {
  return step('counting synthetic roots', async () => {
    // The last borrower may have left a transaction open, whose snapshot would hide new roots.
    const { serverStatus = 0 } = (await connection.query('ROLLBACK')) as { serverStatus?: number };
    const count = parseCount(await connection.query(sql));
    // With autocommit off, the count has opened another.
    if (!(serverStatus & AUTOCOMMIT)) await connection.query('ROLLBACK');
    return count;
  });
}

export async function step<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw new FenceError(name, error);
  }
}

/**
 * Takes the lock, unless it is `taken`, and counts the roots. A count that timed out goes on in the server, and its
 * connection keeps the lock. That would look like a data tool's maintenance. So every fence also holds a counting
 * lock until it has counted, and it is an error if that lock stays taken for a second.
 */
async function enter(
  connection: Borrowed,
  { lockName, syntheticRootsSql, alongside = [] }: Fence,
): Promise<'busy' | 'taken' | 'roots' | 'clear'> {
  const countingLock = countingLockOf(lockName);
  let take = takeLock(literalOf(lockName));
  if (syntheticRootsSql !== undefined) take = whileHolding(countingLock, take);
  if (alongside.length > 0) take = `CASE ${takeAll(alongside)} WHEN 1 THEN ${take} WHEN 0 THEN ${BUSY} END`;
  const answer = await askLock(connection, onWriter(take));
  if (answer === BUSY) return 'busy';
  if (syntheticRootsSql === undefined) return answer ? 'clear' : 'taken';
  const hasRoots = answer && (await countRoots(connection, syntheticRootsSql)) > 0;
  await release(connection, [countingLock]);
  if (!answer) return 'taken';
  return hasRoots ? 'roots' : 'clear';
}

/** Throws while a count that timed out is still running. Its connection may hold a lock that the caller needs. */
export async function expectNoCount(fence: Fence): Promise<void> {
  const countingLock = countingLockOf(fence.lockName);
  await withConnection(fence, (connection) =>
    askLock(connection, whileHolding(countingLock, `RELEASE_LOCK(${countingLock})`)),
  );
}

/** A replica has locks of its own, so the data tool's lock cannot be seen there. `refuseReadOnly` reads the answer. */
function onWriter(expression: string): string {
  return `IF(${IS_WRITER}, ${expression}, ${READ_ONLY})`;
}

function refuseReadOnly(rows: unknown): unknown {
  if (onlyValue(rows) !== READ_ONLY) return rows;
  throw new Error(
    "the server is read-only, so the data tool's lock would be on another; connect to the writer",
  );
}

/** Throws on a read-only server. */
export async function expectWriter(connection: Borrowed): Promise<void> {
  await step('checking the server', async () => refuseReadOnly(await select(connection, onWriter('1'))));
}

/** MySQL's lock names ignore case, and have at most 64 characters. */
function countingLockOf(lockName: string): string {
  return literalOf(`dispatch:entry:${createHash('sha1').update(lockName.toLowerCase()).digest('hex')}`);
}

function whileHolding(countingLock: string, expression: string): string {
  return `IF(GET_LOCK(${countingLock}, 1), ${expression}, ${STILL_COUNTING})`;
}

function askLock(connection: Borrowed, expression: string): Promise<0 | 1 | typeof BUSY> {
  return step('taking the lock', async () => {
    const rows = refuseReadOnly(await select(connection, expression));
    if (onlyValue(rows) === STILL_COUNTING)
      throw new Error('an earlier count of the synthetic roots has not ended; is their table locked?');
    return onlyValue(rows) === BUSY ? BUSY : parseLockResult(rows);
  });
}

function release(connection: Borrowed, names: string[]): Promise<void> {
  const all = names.map((name) => `RELEASE_LOCK(${name})`).join(' AND ');
  return step('releasing the lock', async () => expectOne(await select(connection, all)));
}

/** Locks are re-entrant, so a connection that was pooled while holding ours would get 1. This gives it NULL. */
function takeLock(name: string): string {
  return `IF(IS_USED_LOCK(${name}) <=> CONNECTION_ID(), NULL, GET_LOCK(${name}, 0))`;
}

async function keepingAlive<T>(connection: Borrowed, name: string, work: Work<T>) {
  const loss = new AbortController();
  const lose = (cause: unknown) => loss.abort(new FenceError('the lock was lost', cause));
  connection.lost.addEventListener('abort', () => lose(connection.lost.reason));
  let ping: Promise<void> | undefined;
  const timer = setInterval(() => {
    ping ??= connection
      .query(`SELECT ${onWriter(`IS_USED_LOCK(${name}) = CONNECTION_ID()`)}`)
      .then(refuseReadOnly)
      .then(expectOne)
      .then(() => {
        ping = undefined;
      }, lose);
  }, PING_INTERVAL);

  const [settled] = await Promise.allSettled([(async () => work(loss.signal, connection))()]);
  clearInterval(timer);
  await ping;
  loss.signal.throwIfAborted();
  return settled;
}
