import { createHash } from 'node:crypto';
import type { Socket } from 'node:net';
import { codeOf } from '../../errors/cause.ts';
import { openClient } from '../../postgres/connect.ts';
import { type AdvisoryLocks, type Driver, type Obstacle, type Session, UnfitServerError } from './driver.ts';
import { first, type Queries, type Value } from './sql.ts';

const STANDBY: Obstacle = {
  message: 'the server is a read-only standby',
  fix: 'name the primary in DISPATCH_STORE_URL',
};
const READ_ONLY: Obstacle = {
  message: 'the database or its user is read-only',
  fix: 'turn default_transaction_read_only off for the database and its user',
};
const NO_RIGHT: Obstacle = {
  message: 'the user may not create tables',
  fix: 'make the user the owner of the database, and of any tables of dispatch in it',
};
const POOLED: Obstacle = {
  message: 'a pooler such as PgBouncer shares its sessions between clients, so no lane could be locked',
  fix: 'connect to the server itself, or set pool_mode = session for this database',
};

/** An error of these classes ends the session: a broken connection, or an operator's intervention. */
const FATAL = /^(08|57P)/;

/**
 * - The time-outs free the locks of a host that vanished, and replace any shorter ones of the user or the database.
 * - A claim must be on the disk before its call leaves. Any setting but `off` sees to that.
 */
const SETTINGS = `SELECT
  set_config('idle_session_timeout', '60s', false),
  set_config('idle_in_transaction_session_timeout', '60s', false),
  set_config('statement_timeout', '60s', false),
  set_config('lock_timeout', '0', false),
  set_config('default_transaction_isolation', 'read committed', false),
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`;

export const driver: Driver = {
  open,
  locksOf: () => LOCKS,
  fixes: { 25006: READ_ONLY.fix, 42501: NO_RIGHT.fix, 42704: 'the store needs PostgreSQL 14 or later' },

  async findObstacle(queries) {
    if (await first(queries, "SELECT 1 WHERE current_setting('transaction_read_only') = 'on'"))
      return READ_ONLY;
    const text = `SELECT 1 WHERE to_regclass('dispatch_meta') IS NOT NULL
      OR has_schema_privilege(current_schema(), 'CREATE')`;
    return (await first(queries, text)) ? undefined : NO_RIGHT;
  },
};

async function open(url: string, onLoss: (cause: unknown) => void): Promise<Session> {
  const client = await openClient(url);
  client.on('error', onLoss);
  return {
    async prepare(queries, connectAgain) {
      const server = await describe(queries);
      refuseUnfit(server);
      // The server names its process when a client logs in, and a pooler makes that number up.
      const isRelayed = server.pid !== (client as typeof client & { processID: number }).processID;
      // Before any setting, which would reach the pool's other clients.
      if (isRelayed && (await connectAgain((second) => shareSessions(queries, second))))
        throw new UnfitServerError(POOLED);
      await queries.all(SETTINGS);
    },
    async query(text, values) {
      const { command, rows, rowCount } = await client.query(translate(text, values)).catch((error) => {
        if (FATAL.test(codeOf(error) ?? '')) onLoss(error);
        throw error;
      });
      // After an error in a transaction, the server answers a COMMIT so, and calls that a success.
      if (text === 'COMMIT' && command === 'ROLLBACK') throw new Error('the transaction was rolled back');
      return { rows, changes: rowCount ?? 0, id: rows[0]?.id };
    },
    end() {
      // A server that hangs must not keep the process alive.
      (client.connection.stream as Socket).unref();
      client.end(() => {});
    },
    destroy: () => client.connection.stream.destroy(),
  };
}

/**
 * Turns the `?` and the backticks of the other engines into PostgreSQL's. A number is written out, since a parameter would
 * get the type of its column and then refuse a fraction or a larger value. No text can hold a NUL here.
 */
function translate(text: string, values: Value[]): { text: string; values: string[] } {
  const texts: string[] = [];
  let next = 0;
  const translated = text.replace(/'[^']*'|[`?]/g, (found) => {
    if (found !== '?') return found === '`' ? '"' : found;
    const value = values[next++] ?? null;
    return typeof value === 'string' ? `$${texts.push(value.replaceAll('\0', '\ufffd'))}` : `(${value})`;
  });
  return { text: translated, values: texts };
}

interface Description {
  pid: number;
  is_standby: boolean;
  encoding: string;
}

async function describe(queries: Queries): Promise<Description> {
  const [description] = await queries.all<Description>(
    `SELECT pg_backend_pid() AS pid, pg_is_in_recovery() AS is_standby, current_setting('server_encoding') AS encoding`,
  );
  return description as Description;
}

function refuseUnfit({ is_standby, encoding }: Description): void {
  // A standby grants advisory locks too, and shows what may be long past.
  if (is_standby) throw new UnfitServerError(STANDBY);
  // SQL_ASCII stores any bytes as they come.
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
  throw new UnfitServerError({
    message: `the database has the encoding ${encoding}, which cannot hold every text`,
    fix: "give the store a database with ENCODING 'UTF8'",
  });
}

/** Two clients that have sessions of their own meet two processes of the server, and each always meets the same. */
async function shareSessions(one: Queries, other: Queries): Promise<boolean> {
  const pids: number[] = [];
  for (const queries of [one, other, one, other, one, other]) pids.push((await describe(queries)).pid);
  return pids[0] === pids[1] || pids.some((pid, turn) => pid !== pids[turn % 2]);
}

/** An advisory lock belongs to its database, and has two numbers for a name. */
function keysOf(subject: string): [number, number] {
  const hash = createHash('sha1').update(`dispatch store\n${subject}`).digest();
  return [hash.readUInt32BE(0) >>> 1, hash.readUInt32BE(4) >>> 1];
}

const LOCKS: AdvisoryLocks = {
  async take(queries, subject, seconds) {
    const keys = keysOf(subject);
    // A wait that runs out is an error. Caught on the server, it stays out of the server's log.
    const wait = `DO $$ BEGIN SET LOCAL lock_timeout = '1s'; PERFORM pg_advisory_lock(?, ?);
      EXCEPTION WHEN lock_not_available THEN NULL; END $$`;
    if (seconds > 0) await queries.run(wait, ...keys);
    // A session that has the lock gets it again.
    return (await first(queries, 'SELECT 1 WHERE pg_try_advisory_lock(?, ?)', ...keys)) !== undefined;
  },
  release: (queries) => queries.all('SELECT pg_advisory_unlock_all()'),
  async isTaken(queries, subject) {
    const text = `SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = ? AND objid = ?
      AND objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
    return (await first(queries, text, ...keysOf(subject))) !== undefined;
  },
};
