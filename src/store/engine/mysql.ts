import { createHash } from 'node:crypto';
import type { ResultSetHeader } from 'mysql2';
import { codeOf } from '../../errors/cause.ts';
import { openConnection } from '../../mysql/connect.ts';
import { SECOND } from '../../time/duration.ts';
import { first, type Queries, type Sql, StoreError, takingTurns, type Value } from './sql.ts';

/** One connection. It never reconnects, because a lock would not come back with it. */
export interface Connection extends Sql {
  lost: AbortSignal;
}

export const BINLOG_FIX = 'set binlog_format to ROW or MIXED on the server, in place of STATEMENT';

const QUERY_TIMEOUT = 15 * SECOND;

/**
 * - The mode keeps backslash escapes on, which the driver's quoting depends on.
 * - `wait_timeout` frees the locks of a host that vanished. A holder pings well within it.
 * - READ COMMITTED takes no gap locks, so lanes do not block each other.
 */
const SESSION = [
  "SET SESSION sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, wait_timeout = 60",
  'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
];

export async function connect(url: string): Promise<Connection> {
  const loss = new AbortController();
  const failure = (cause: unknown) => new StoreError(`at ${addressOf(url)}`, cause, fixOf(cause));
  const driver = await openConnection(url).catch((error) => Promise.reject(failure(error)));
  // A destroyed driver never calls back, so the query in flight is answered from here.
  let failQuery: ((error: unknown) => void) | undefined;
  const lose = (cause: unknown) => {
    loss.abort(failure(cause));
    failQuery?.(loss.signal.reason);
    driver.destroy();
  };
  driver.on('error', lose).on('end', () => lose(new Error('the server closed the connection')));

  const query = <Result>(text: string, values: Value[]): Promise<Result> => {
    // A time-out does not cancel the query, so the connection cannot be used again.
    const timer = setTimeout(() => lose(new Error(`no answer within ${QUERY_TIMEOUT} ms`)), QUERY_TIMEOUT);
    return new Promise<Result>((resolve, reject) => {
      loss.signal.throwIfAborted();
      failQuery = reject;
      driver.query(text, values, (error, result) => {
        if (error?.fatal) lose(error);
        else if (error) reject(failure(error));
        else resolve(result as Result);
      });
    }).finally(() => clearTimeout(timer));
  };
  const queries: Queries = {
    all: (text, ...values) => query(text, values),
    run: async (text, ...values) => {
      const { affectedRows, insertId } = await query<ResultSetHeader>(text, values);
      return { changes: affectedRows, id: insertId };
    },
  };
  for (const statement of SESSION) await queries.run(statement);
  const close = () => (loss.signal.aborted ? undefined : driver.end(() => {}));
  return { ...takingTurns('mysql', queries, close), lost: loss.signal };
}

/** Whether the server's binary log refuses every write under READ COMMITTED. */
export async function logsStatements(sql: Queries): Promise<boolean> {
  const rows = await sql.all("SELECT 1 FROM DUAL WHERE @@log_bin AND @@binlog_format = 'STATEMENT'");
  return rows.length > 0;
}

function fixOf(cause: unknown): string {
  return codeOf(cause) === 'ER_BINLOG_STMT_MODE_AND_ROW_ENGINE'
    ? BINLOG_FIX
    : 'check the server and DISPATCH_STORE_URL';
}

/** For work that holds no lock: connects again when the last connection has gone. */
export function reconnecting(url: string, opened: Connection): Sql {
  let current = Promise.resolve(opened);
  const live = () => {
    current = current.then(
      (connection) => (connection.lost.aborted ? connect(url) : connection),
      () => connect(url),
    );
    return current;
  };
  return {
    engine: 'mysql',
    all: async (text, ...values) => (await live()).all(text, ...values),
    run: async (text, ...values) => (await live()).run(text, ...values),
    transaction: async (work) => (await live()).transaction(work),
    close: async () => (await current.catch(() => undefined))?.close(),
  };
}

/** Advisory locks are global to the server, and MySQL limits their names to 64 characters. */
export function lockNameOf(url: string, subject: string): string {
  return `dispatch:${createHash('sha1')
    .update(`${new URL(url).pathname}\n${subject}`)
    .digest('hex')}`;
}

/** Waits a second at a time, to stay under the query time-out and to notice `stop`. */
export async function getLock(
  sql: Queries,
  name: string,
  wait: number,
  stop?: AbortSignal,
): Promise<boolean> {
  let seconds = Math.ceil(wait / SECOND);
  do {
    const row = await first<{ taken: unknown }>(
      sql,
      'SELECT GET_LOCK(?, ?) AS taken',
      name,
      Math.min(1, seconds),
    );
    if (row?.taken === 1) return true;
  } while (--seconds > 0 && !stop?.aborted);
  return false;
}

/** The URL without its credentials. */
export function addressOf(url: string): string {
  const { host, pathname } = new URL(url);
  return host + pathname;
}
