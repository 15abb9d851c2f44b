import type { Borrowed } from '../../fence/connection.ts';
import { type Database, type Lock, withBorrowed } from './database.ts';

/** A `Pool` from `pg`. */
export interface PostgresPool {
  connect(...parameters: never[]): unknown;
  totalCount: number;
  options?: { max?: number | undefined };
}

export interface PostgresClient {
  processID: number;
  query(options: object): Promise<Answer | Answer[]>;
  on(event: 'error', listener: () => void): unknown;
  removeListener(event: 'error', listener: () => void): unknown;
  release(isBroken?: boolean): void;
}

/** Each value is text, and a boolean is `t` or `f`. */
export interface Answer {
  rows: (string | null)[][];
  rowCount: number;
}

/** These override the pool's options, which may have parsers of their own. */
const QUERY_OPTIONS = { rowMode: 'array', types: { getTypeParser: () => String } };

const POOLED =
  'a pooler such as PgBouncer shares its sessions among clients, so locks would not hold. Give `receipts` a pool that goes to the server itself, or use pool_mode = session';

export function postgresDatabase(pool: PostgresPool, timeout: number): Database {
  let hasOwnSessions = false;
  const namedPids = new Set<string>();
  const getConnection = async () => {
    const client = await connect(pool);
    if (!hasOwnSessions) namedPids.add(String(client.processID));
    return adapt(client);
  };
  const database: Database = {
    pool: { getConnection },
    timeout,
    size: pool.options?.max ?? Infinity,
    held: 0,
    async lock(connection, locks) {
      // The server names its process when a client logs in, and a pooler makes that number up.
      hasOwnSessions ||= namedPids.has(await pidOf(connection));
      hasOwnSessions ||= await withBorrowed(database, (other) => haveOwnSessions(connection, other));
      if (!hasOwnSessions) throw new Error(POOLED);
      // Unlike AND, CASE keeps its order.
      const cases = locks.map(
        (lock, index) => `WHEN NOT ${call('pg_try_advisory_lock', lock)} THEN ${index}`,
      );
      const { rows } = await ask(connection, `SELECT CASE ${cases.join(' ')} ELSE ${locks.length} END`);
      const taken = locks.slice(0, Number(rows[0]?.[0]));
      return {
        hasAll: taken.length === locks.length,
        free: () =>
          ask(connection, `SELECT ${taken.map((lock) => call('pg_advisory_unlock', lock)).join(', ')}`),
      };
    },
  };
  return database;
}

/** A fatal error can come in the packet that ends the login. With no listener by then, it would end the API. */
function connect(pool: PostgresPool): Promise<PostgresClient> {
  return new Promise((resolve, reject) => {
    const take = (error: unknown, client: PostgresClient) => {
      if (error) return reject(error);
      client.removeListener('error', ignore);
      client.on('error', ignore);
      resolve(client);
    };
    pool.connect(take as never);
  });
}

/** The client's next query fails, and says so. */
function ignore(): void {}

/** Two clients that have sessions of their own meet two processes of the server, and each always meets the same. */
async function haveOwnSessions(one: Borrowed, other: Borrowed): Promise<boolean> {
  const pids: string[] = [];
  for (const connection of [one, other, one, other, one, other]) pids.push(await pidOf(connection));
  return pids[0] !== pids[1] && pids.every((pid, turn) => pid === pids[turn % 2]);
}

async function pidOf(connection: Borrowed): Promise<string> {
  return String((await ask(connection, 'SELECT pg_backend_pid()')).rows[0]?.[0]);
}

/** Gives a client the shape of a mysql2 connection, which is what `borrow` takes. */
function adapt(client: PostgresClient) {
  // The last borrower may have left work open that is not ours to commit. A bare ROLLBACK would log a warning.
  let opening = 'BEGIN; ROLLBACK; ';
  return {
    async query({ sql }: { sql: string }) {
      const text = opening + sql;
      opening = '';
      return [await send(client, text)];
    },
    on: client.on.bind(client),
    removeListener: client.removeListener.bind(client),
    release: () => client.release(),
    destroy: () => client.release(true),
  };
}

/** Gives the answer to the last statement. */
export async function send(client: PostgresClient, text: string): Promise<Answer> {
  const answers = await client.query({ ...QUERY_OPTIONS, text });
  return [answers].flat().at(-1) as Answer;
}

export function ask(connection: Borrowed, sql: string): Promise<Answer> {
  return connection.query(sql) as Promise<Answer>;
}

function call(name: string, lock: Lock): string {
  return `${name}${lock.mode === 'shared' ? '_shared' : ''}(${lockNumberOf(lock.name)})`;
}

/** Staging and production may be two schemas of one database. */
export function lockNumberOf(name: string): string {
  return `hashtextextended(current_schema() || ' ' || ${quote(name)}, 0)`;
}

/** An escape string means the same under every setting of the server. */
export function quote(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}
