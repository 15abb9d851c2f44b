import { randomUUID } from 'node:crypto';
import { codeOf, messageOf } from '../../errors/cause.ts';
import type { Borrowed } from '../../fence/connection.ts';
import { literalOf } from '../../fence/lock-sql.ts';
import type { Receipt } from '../../http/guard-wire.ts';
import { type Database, lockNameOf, withBorrowed, write } from '../database.ts';
import {
  type Lookup,
  lockOfKey,
  mayStart,
  RECEIPT_LIFE,
  type Receipts,
  type StartRequest,
} from './receipts.ts';

/** The row with an empty key holds the ID, so that whatever empties the table changes the ID. */
const CREATE_TABLE = `CREATE TABLE IF NOT EXISTS cron_receipts (
  idempotency_key VARBINARY(64) PRIMARY KEY,
  receipts_id VARBINARY(64),
  state VARCHAR(10),
  reruns MEDIUMBLOB,
  http_status SMALLINT,
  error_code VARCHAR(500),
  started_at BIGINT,
  finished_at BIGINT,
  KEY (started_at)
) ENGINE = InnoDB CHARACTER SET utf8mb4`;

/** Keeps one DELETE well within the time-out of a query. */
const MAX_EXPIRED_AT_ONCE = 5000;

interface Row {
  id: string;
  state: 'running' | 'passed' | 'failed' | null;
  reruns: string | null;
  http_status: number;
  error_code: string | null;
  finishedAt: number;
  /** Whether another connection holds the key's lock. */
  isLocked: boolean;
}

export function mysqlReceipts(database: Database): Receipts {
  const withConnection = <T>(held: Borrowed | undefined, use: (connection: Borrowed) => Promise<T>) =>
    held ? use(held) : withBorrowed(database, use);
  return {
    read: (key) => withBorrowed(database, (connection) => find(connection, key)),
    begin: (start, held) => withConnection(held, (connection) => begin(connection, start)),
    async end({ key, rerun = '' }, { state, http_status, error_code, finished_at }, held) {
      const code = error_code === null ? 'NULL' : `LEFT(${literalOf(error_code)}, 500)`;
      // A handler that looked abandoned may end after a rerun has begun. It must not overwrite the rerun's receipt.
      const sql = `UPDATE cron_receipts SET state = '${state}', http_status = ${http_status},
          error_code = ${code}, finished_at = ${Date.parse(finished_at)}
        WHERE idempotency_key = ${literalOf(key)} AND SUBSTRING_INDEX(reruns, ' ', -1) = ${literalOf(rerun)}`;
      await withConnection(held, (connection) => write(connection, sql));
    },
    async expire() {
      const sql = `DELETE FROM cron_receipts WHERE started_at < ${Date.now() - RECEIPT_LIFE} LIMIT ${MAX_EXPIRED_AT_ONCE}`;
      await withBorrowed(database, (connection) => write(connection, sql));
    },
  };
}

/** A new key takes one statement. Anything else is looked at first. */
async function begin(connection: Borrowed, start: StartRequest): Promise<boolean> {
  const key = literalOf(start.key);
  const rerun = literalOf(start.rerun ?? '');
  const sameId = start.receipts === undefined ? '' : `AND receipts_id = ${literalOf(start.receipts)}`;
  const insert = `INSERT IGNORE INTO cron_receipts (idempotency_key, state, reruns, started_at)
    SELECT ${key}, 'running', ${rerun}, ${Date.now()} FROM cron_receipts WHERE idempotency_key = '' ${sameId}`;
  if (await write(connection, insert).catch(unlessTableIsMissing)) return true;

  const found = await find(connection, start.key);
  if (!mayStart(start, found)) return false;
  const restart = `UPDATE cron_receipts SET state = 'running', reruns = CONCAT(reruns, ' ', ${rerun}),
    started_at = ${Date.now()} WHERE idempotency_key = ${key}`;
  return (await write(connection, found.receipt.state === 'none' ? insert : restart)) > 0;
}

/** A receipt that says `running` is abandoned when nobody else holds its key's lock. */
async function find(connection: Borrowed, key: string): Promise<Lookup> {
  const first = await readRow(connection, key).catch(unlessTableIsMissing);
  if (!first) await prepare(connection);
  // The handler may have ended between the reading of its row and that of its lock, so such a row is read again.
  const looksAbandoned = first?.state === 'running' && !first.isLocked;
  const row = first && !looksAbandoned ? first : await readRow(connection, key);
  if (!row) throw new Error('the table cron_receipts was emptied just now');

  const { id, state, reruns, http_status, error_code, finishedAt } = row;
  let receipt: Receipt;
  if (state === null) receipt = { state: 'none' };
  else if (state === 'running')
    receipt = { state: looksAbandoned && reruns === first.reruns ? 'abandoned' : state };
  else receipt = { state, http_status, error_code, finished_at: new Date(finishedAt).toISOString() };
  return { id, receipt, reruns: reruns?.split(' ') ?? [] };
}

async function readRow(connection: Borrowed, key: string): Promise<Row | undefined> {
  // The last borrower may have left a transaction open, whose snapshot would hide a receipt.
  await connection.query('ROLLBACK');
  const rows = await connection.query(
    `SELECT own.receipts_id, r.state, r.reruns, r.http_status, r.error_code, r.finished_at,
       IS_USED_LOCK(${lockNameOf(lockOfKey(key))}) <> CONNECTION_ID() AS is_locked
     FROM cron_receipts own LEFT JOIN cron_receipts r ON r.idempotency_key = ${literalOf(key)}
     WHERE own.idempotency_key = ''`,
  );
  await connection.query('ROLLBACK');
  const [values] = rows as unknown[][];
  if (!values) return undefined;
  const [id, state, reruns, http_status, error_code, finishedAt, isLocked] = values;
  return { id, state, reruns, http_status, error_code, finishedAt, isLocked: isLocked === 1 } as Row;
}

async function prepare(connection: Borrowed): Promise<void> {
  const insertId = `INSERT IGNORE INTO cron_receipts (idempotency_key, receipts_id) VALUES ('', '${randomUUID()}')`;
  // Even with IF NOT EXISTS, creating takes a right that the API's user need not have.
  if ((await write(connection, insertId).catch(unlessTableIsMissing)) !== undefined) return;
  await connection.query(CREATE_TABLE);
  await write(connection, insertId);
}

function unlessTableIsMissing(error: unknown): undefined {
  if (codeOf(error) === 'ER_NO_SUCH_TABLE') return undefined;
  throw error;
}

/** A user with no right to the table is denied it whether or not it exists. */
export function withAdvice(error: unknown): unknown {
  if (!/^ER_(TABLE|DB)ACCESS_DENIED_ERROR$/.test(codeOf(error) ?? '')) return error;
  const advice = `Run this as an administrator, and grant SELECT, INSERT, UPDATE and DELETE on the table:\n${CREATE_TABLE};`;
  return new Error(`${messageOf(error)}. ${advice}`, { cause: error });
}
