/** What a place must do to keep receipts. `receipts.ts` has the rules, which are the same for every place. */
import type { Borrowed } from '../../fence/connection.ts';
import type { EndedReceipt, ReceiptOwner } from '../../http/guard-wire.ts';
import type { Database } from '../database/database.ts';

export interface Row {
  /** New with each write. A write names the version that it replaces, so a late writer changes nothing. */
  version: string;
  /** It may be deleted 7 days after this. */
  stamp: number;
  state: 'none' | 'running' | 'passed' | 'failed';
  details: Details;
}

export interface Details extends ReceiptOwner, Partial<Omit<EndedReceipt, 'state'>> {
  /** The reruns that have started this key. */
  reruns: string[];
  undone?: number | undefined;
  /** Set while an atomic handler holds the key. Until its mark, the rest of the row is the earlier receipt. */
  open?: 'started' | 'marked' | undefined;
}

export interface Stored {
  /** The ID of the receipts as a whole. */
  id: string;
  keptSince: number;
  row: Row | undefined;
  /** Whether another connection holds the key's lock. */
  isLocked: boolean;
}

/** The table, through one connection. Each write is committed, and says whether it was made. */
export interface Table {
  /** Makes the table and its ID, if they are missing. */
  read(key: string): Promise<Stored>;
  /** Only if the key has no row, and the table has an ID, which must be `id` if that is given. `condition` is a shortcut's. */
  insert(key: string, row: Row, id: string | undefined, condition?: string): Promise<boolean>;
  replace(key: string, version: string, row: Row): Promise<boolean>;
  /** Like `replace`, for an attempt's last write. It does not wait for an open mark, and may free the attempt's locks. */
  completeMark(key: string, version: string, row: Row): Promise<boolean>;
  /** Whether an open transaction has written the key's row. */
  isBeingWritten(key: string): Promise<boolean>;
  /** Raises `keptSince` above the rows that have ended and have an earlier stamp, and then deletes them. */
  expire(before: number): Promise<void>;
}

/** The table, through the open transaction of an atomic handler. */
export interface Transaction {
  /** After `not-found` the transaction's work is undone, even if the handler ignores the error and commits. */
  replace(key: string, before: Row, row: Row): Promise<'written' | 'not-found' | 'no-transaction'>;
  rollBack(): Promise<unknown>;
}

export interface Storage {
  /** `held` is the connection that has the key's lock, if there is one and it is still open. */
  withTable<T>(held: Borrowed | undefined, use: (table: Table) => Promise<T>): Promise<T>;
  /** Only a database has it. */
  transactionOf?(connection: object): Transaction;
}

/**
 * How long an insert may wait for a table that is locked, as by a backup. The server must give up before the guard
 * does. Otherwise it could write the receipt later, of a handler that never started.
 */
export function lockWaitOf({ timeout }: Database): number {
  return Math.ceil(timeout / 2);
}

/** Keeps one DELETE well within the time-out of a query. */
export const MAX_EXPIRED_AT_ONCE = 5000;

/** A user with no right to the table is denied it whether or not it exists. */
export function withAdvice(cause: Error, createTable: string): Error {
  const advice = 'Run this as an administrator, and grant SELECT, INSERT, UPDATE and DELETE on the table';
  return new Error(`${cause.message}. ${advice}:\n${createTable};`, { cause });
}
