/** One start of a key, from its first write to its last. */
import { randomUUID } from 'node:crypto';
import type { EndedReceipt } from '../../http/guard-wire.ts';
import { lookUp, obstacleTo, type StartRequest } from './receipts.ts';
import type { Details, Row, Table, Transaction } from './table.ts';

/** What a receipt keeps of a reply. */
export type Outcome = Omit<EndedReceipt, 'finished_at'>;

export const COMMITTED: Outcome = {
  state: 'passed',
  http_status: 200,
  error_code: null,
  error_message: null,
  committed: true,
};

const MARK_ERRORS = {
  'no-transaction': 'its connection has no open transaction. Call it after BEGIN and before COMMIT',
  'not-found':
    "this attempt no longer holds its key, or has marked it already, or the connection is not to the receipts' database. The transaction is undone",
};

export class Attempt {
  /** `unanswered` means that the first write was sent, and that nobody knows whether it was made. */
  stage: 'new' | 'unanswered' | 'begun' = 'new';
  readonly #start: StartRequest;
  readonly #isAtomic: boolean;
  /** The row that the first write replaces. */
  #before: Row | undefined;
  /** The row of the first write, and later the last that this attempt has committed. */
  #row: Row;
  /** Every mark of the attempt has this version. */
  readonly #markVersion = randomUUID();
  /** The transaction of the latest mark. */
  #transaction: Transaction | undefined;

  constructor(start: StartRequest, isAtomic: boolean) {
    this.#start = start;
    this.#isAtomic = isAtomic;
    this.#row = startedRow(start, isAtomic, undefined);
  }

  /** Starts a key that has no row, in one statement. */
  beginNewKey(table: Table, condition?: string): Promise<boolean> {
    return this.#beginBy(table.insert(this.#start.key, this.#row, this.#start.receipts, condition));
  }

  /** False if the key may not start. The caller holds the key's lock. */
  async begin(table: Table): Promise<boolean> {
    if (this.stage === 'begun' || (await this.beginNewKey(table))) return true;

    const { key } = this.#start;
    const lookup = await lookUp(table, key, () => false);
    if (obstacleTo(this.#start, lookup)) return false;
    this.#before = lookup.row;
    this.#row = startedRow(this.#start, this.#isAtomic, lookup.row);
    return this.#beginBy(
      lookup.row
        ? table.replace(key, lookup.row.version, this.#row)
        : table.insert(key, this.#row, lookup.id),
    );
  }

  async #beginBy(write: Promise<boolean>): Promise<boolean> {
    this.stage = 'unanswered';
    const isWritten = await write;
    this.stage = isWritten ? 'begun' : 'new';
    return isWritten;
  }

  /** Takes back an unanswered first write, if it was made. False while the server may still be working on it. */
  async withdraw(table: Table): Promise<boolean> {
    const { key } = this.#start;
    // The write's connection holds the key's lock to its end. So the row is final if the lock was free before.
    const { isLocked } = await table.read(key);
    const { row } = await table.read(key);
    if (row?.version !== this.#row.version) return !isLocked;
    const none: Row = { version: randomUUID(), stamp: row.stamp, state: 'none', details: { reruns: [] } };
    await table.replace(key, row.version, this.#before ?? none);
    return true;
  }

  async mark(transaction: Transaction): Promise<void> {
    const row = this.#rowOf(COMMITTED);
    const mark: Row = { ...row, version: this.#markVersion, details: { ...row.details, open: 'marked' } };
    if (this.#row.details.open !== 'started') throw new Error('markDone: its handler has ended');
    this.#transaction = transaction;
    const answer = await transaction.replace(this.#start.key, this.#row, mark);
    if (answer !== 'written') throw new Error(`markDone: ${MARK_ERRORS[answer]}`);
  }

  /** Says whether a mark is committed. If so, it adds the handler's result, unless that is not known. */
  async confirmMark(table: Table, result: Outcome['result']): Promise<boolean> {
    if (!this.#transaction) return false;
    const { key } = this.#start;
    const row = this.#rowOf({ ...COMMITTED, result });
    if (await table.completeMark(key, this.#markVersion, row)) return true;

    // A mark that was left open could be committed by the next borrower of its connection.
    const isOurs = (await table.read(key)).row?.version === this.#row.version;
    if (isOurs && (await table.isBeingWritten(key))) await this.#transaction.rollBack().catch(() => {});
    // Its COMMIT may have been on its way.
    return table.replace(key, this.#markVersion, row);
  }

  /** False if the key has been taken from this attempt. */
  async end(table: Table, outcome: Outcome): Promise<boolean> {
    const row = this.#rowOf(outcome);
    const isWritten = await table.replace(this.#start.key, this.#row.version, row);
    if (isWritten) this.#row = row;
    return isWritten;
  }

  #rowOf({ state, ...fields }: Outcome): Row {
    const { claimedAt } = this.#start;
    const details = {
      ...detailsOf(this.#start, this.#row),
      ...fields,
      claimed_at: claimedAt === undefined ? undefined : new Date(claimedAt).toISOString(),
      finished_at: new Date().toISOString(),
    };
    return { version: randomUUID(), stamp: this.#row.stamp, state, details };
  }
}

function startedRow(start: StartRequest, isAtomic: boolean, before: Row | undefined): Row {
  const version = randomUUID();
  const stamp = Math.max(Date.now(), start.claimedAt ?? 0, before?.stamp ?? 0);
  // After a crash, this row reads as abandoned.
  if (!isAtomic) return { version, stamp, state: 'running', details: detailsOf(start, before) };
  // After a crash, this one reads as it did before.
  const details: Details = { reruns: [], ...before?.details, ...start.owner, open: 'started' };
  return { version, stamp, state: before?.state ?? 'none', details };
}

/** All that a row keeps once the request has counted as a start. */
function detailsOf({ owner, rerun }: StartRequest, before: Row | undefined): Details {
  const reruns = new Set(before?.details.reruns);
  if (rerun !== undefined) reruns.add(rerun);
  return { ...owner, reruns: [...reruns], undone: before?.details.undone };
}
