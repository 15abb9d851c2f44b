import { createHash } from 'node:crypto';
import type { QueryError, ResultSetHeader } from 'mysql2';
import { openConnection } from '../../mysql/connect.ts';
import type { AdvisoryLocks, Driver, Session } from './driver.ts';
import { first, type Value } from './sql.ts';

const BINLOG_FIX = 'set binlog_format to ROW or MIXED on the server, in place of STATEMENT';

/** A statement with this many values writes a page of a copy or a migration. */
const BULK = 1000;

export const driver: Driver = {
  open,
  locksOf,
  fixes: { ER_BINLOG_STMT_MODE_AND_ROW_ENGINE: BINLOG_FIX },

  async findObstacle(queries) {
    const text = "SELECT 1 FROM DUAL WHERE @@log_bin AND @@binlog_format = 'STATEMENT'";
    const message = 'the server has binlog_format=STATEMENT, under which the store cannot be written';
    return (await first(queries, text)) ? { message, fix: BINLOG_FIX } : undefined;
  },
};

async function open(url: string, onLoss: (cause: unknown) => void): Promise<Session> {
  const connection = await openConnection(url);
  connection.on('error', onLoss).on('end', () => onLoss(new Error('the server closed the connection')));
  let lastBulk: string | undefined;
  // A prepared statement costs the server a third less, and this process half. To prepare pays only if it comes again.
  const isWorthPreparing = (text: string, values: Value[]) => {
    if (values.length < BULK) return false;
    const isRepeated = text === lastBulk;
    lastBulk = text;
    return isRepeated;
  };
  return {
    async prepare(queries) {
      // The mode keeps backslash escapes on, which the quoting of mysql2 depends on.
      await queries.run("SET SESSION sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, wait_timeout = 60");
      // It takes no gap locks, so lanes do not block each other.
      await queries.run('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
    },
    query: (text, values) =>
      new Promise((resolve, reject) => {
        const answer = (error: QueryError | null, result: unknown) => {
          if (error?.fatal) onLoss(error);
          if (error) return reject(error);
          const { affectedRows, insertId } = result as ResultSetHeader;
          resolve({ rows: result as unknown[], changes: affectedRows, id: insertId });
        };
        if (isWorthPreparing(text, values)) connection.execute(text, values, answer);
        else connection.query(text, values, answer);
      }),
    end: () => connection.end(() => {}),
    destroy: () => connection.destroy(),
  };
}

function locksOf(url: string): AdvisoryLocks {
  // Advisory locks are global to the server, and MySQL limits their names to 64 characters.
  const { pathname } = new URL(url);
  const nameOf = (subject: string) =>
    `dispatch:${createHash('sha1').update(`${pathname}\n${subject}`).digest('hex')}`;
  return {
    async take(queries, subject, seconds) {
      const text = 'SELECT GET_LOCK(?, ?) AS taken';
      return (await first<{ taken: unknown }>(queries, text, nameOf(subject), seconds))?.taken === 1;
    },
    release: (queries, subject) => queries.all('SELECT RELEASE_LOCK(?)', nameOf(subject)),
    async isTaken(queries, subject) {
      const text = 'SELECT IS_USED_LOCK(?) AS id';
      return Boolean((await first<{ id: number | null }>(queries, text, nameOf(subject)))?.id);
    },
  };
}
