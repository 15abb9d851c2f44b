/** Executes one request: takes its locks, passes the fence, writes its receipt and runs the handler, in that order. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Borrowed } from '../fence/connection.ts';
import { FenceError } from '../fence/error.ts';
import { expectNoCount, withFence } from '../fence/fence.ts';
import { SECOND } from '../time/duration.ts';
import type { Context } from './context.ts';
import { type Lock, leavingOneFree, lockOfKey, type Shortcut, withLocks } from './database/database.ts';
import { lockNameOf } from './database/mysql.ts';
import { type Failure, handlerFailure, receiptsFailure } from './failure.ts';
import { type CronRun, NOT_ATOMIC, NOT_COMMITTED } from './job.ts';
import { outcomeOfFailure } from './outcome.ts';
import { Attempt, type Outcome } from './receipts/attempt.ts';
import type { StartRequest } from './receipts/receipts.ts';
import type { Storage, Table } from './receipts/table.ts';

export interface Execution {
  handler: unknown;
  isAtomic: boolean;
  route: string | undefined;
  job: string | undefined;
  lane: string | undefined;
  /** Set if the execution is to leave a receipt. */
  start: StartRequest | undefined;
  run(markDone: CronRun['markDone']): Promise<Outcome>;
  report(error: Failure): void;
}

export type Ending =
  /** With neither field, another handler was in the way. */
  | { kind: 'unstarted'; failure?: Failure | undefined; isMaintenance?: boolean | undefined }
  /** The handler's own reply is to be sent. */
  | { kind: 'replied' }
  | { kind: 'failed'; failure: Failure }
  /** Something failed after the handler had committed its mark. */
  | { kind: 'committed' }
  /** The handler is atomic, and only its receipt can tell what came of the run. */
  | { kind: 'unknown' };

/** How far an execution has come. Its steps fill it in, so that it is known also after one of them throws. */
interface Progress {
  /** Set if the execution is to leave a receipt. */
  attempt: Attempt | undefined;
  /** Set once the handler has ended. */
  outcome?: Outcome;
  failure?: Failure;
  isMaintenance?: boolean;
  /**
   * Unset until the receipt has the outcome. `committed` means that an atomic handler's mark has it, and `taken` that
   * a later attempt holds the key.
   */
  receipt?: 'written' | 'committed' | 'taken' | undefined;
}

/** One a second, which outlasts a restart or a failover of the database. */
const WITHDRAWAL_TRIES = 600;

/** Never rejects: a failure is part of the result. */
export async function execute(context: Context, execution: Execution): Promise<Ending> {
  const { handler, job, start, isAtomic } = execution;
  const locks = locksOf(context, execution);
  // In this process, the handler and the job's name do the work of a route's lock.
  const names = locks.flatMap(({ name, mode }) => (mode ? [] : name));
  const progress: Progress = { attempt: start && new Attempt(start, isAtomic) };
  await context.running.run({ handler, job, names }, () => runAndEnd(context, execution, progress, locks));

  const { outcome, failure, isMaintenance, receipt } = progress;
  if (failure) execution.report(failure);
  if (!outcome) return { kind: 'unstarted', failure, isMaintenance };
  if (receipt === 'committed')
    return { kind: failure || outcome.state === 'failed' ? 'committed' : 'replied' };
  if (isAtomic && receipt !== 'written') return { kind: 'unknown' };
  return failure ? { kind: 'failed', failure } : { kind: 'replied' };
}

function locksOf({ fence }: Context, { start, lane, route, job }: Execution): Lock[] {
  const locks: Lock[] = [];
  if (start) locks.push({ name: lockOfKey(start.key) });
  if (lane) locks.push({ name: `lane ${lane}` });
  // Without it, a second handler would find the fence taken by the first, and mistake that for maintenance.
  if (fence) return [...locks, { name: `fence ${fence.lockName}` }];
  if (route && job) locks.push({ name: `job ${route} ${job}` });
  if (route) locks.push({ name: `route ${route}`, mode: job ? 'shared' : 'exclusive' });
  return locks;
}

async function runAndEnd(context: Context, execution: Execution, progress: Progress, locks: Lock[]) {
  const { fence, options, receipts } = context;
  try {
    const hadLocks = await runLocked(context, execution, progress, locks);
    // The locks' holder may be a fence whose count timed out. That is an error, unless it ends within a second.
    if (!hadLocks && fence) {
      await expectNoCount(fence);
      await runLocked(context, execution, progress, locks);
    }
  } catch (cause) {
    const needsReceipts = !fence || (execution.start && options.receipts !== 'memory');
    if (cause instanceof FenceError) {
      noteFenceError(progress, cause);
    } else if (!progress.outcome) {
      // After the start, only the receipt's last write can fail here, and that is tried again below.
      progress.failure ??= needsReceipts ? receiptsFailure(cause) : new FenceError('taking the lock', cause);
    }
  }
  if (receipts && progress.attempt?.stage === 'unanswered') await withdraw(receipts, progress.attempt);
  // If this write fails, the reply is still sent, and the receipt reads as after a crash.
  await endReceipt(context, execution, progress).catch((cause) => execution.report(receiptsFailure(cause)));
}

/**
 * The handler has not started, but its receipt may say `running`, and would then read as abandoned. Only the first
 * try is waited for.
 */
async function withdraw(receipts: Storage, attempt: Attempt, triesLeft = WITHDRAWAL_TRIES): Promise<void> {
  const isDone = await receipts.withTable(undefined, (table) => attempt.withdraw(table)).catch(() => false);
  if (isDone || triesLeft === 1) return;
  void sleep(SECOND, undefined, { ref: false }).then(() => withdraw(receipts, attempt, triesLeft - 1));
}

/** False if another connection holds one of the locks. After a rejection, the connection is closed and not pooled. */
async function runLocked(context: Context, execution: Execution, progress: Progress, locks: Lock[]) {
  const { fence, database, options } = context;
  const start = (connection?: Borrowed) => runHandler(context, execution, progress, connection);
  const end = (connection?: Borrowed) => endReceipt(context, execution, progress, connection);

  // One connection serves both where it can, so that a pool of two still has one for the handler.
  if (fence && fence.pool === database?.pool) {
    const alongside = locks.map(({ name }) => lockNameOf(name));
    const { kind } = await withFence({ ...fence, alongside }, async (lost, connection) => {
      await start(connection);
      // A receipt may say "passed" only if the fence held to the end. A write on the fence's own connection proves
      // that. Receipts in memory have no such proof, so they are ended after the fence is released.
      if (options.receipts !== 'memory' && !lost.aborted) await end(connection);
    });
    progress.isMaintenance = kind === 'maintenance';
    return kind !== 'busy';
  }

  const work = async (connection?: Borrowed) => {
    try {
      if (fence) progress.isMaintenance = (await withFence(fence, () => start(connection))).kind !== 'passed';
      else await start(connection);
    } catch (cause) {
      if (!(cause instanceof FenceError)) throw cause;
      noteFenceError(progress, cause);
    }
    await end(connection);
  };
  if (database && locks.length > 0) {
    const shortcut = shortcutOf(context, progress);
    return leavingOneFree(database, () => withLocks(database, locks, work, shortcut));
  }
  await work();
  return true;
}

/** Behind a fence, the receipt must wait for the fence. */
function shortcutOf({ fence, receipts }: Context, { attempt }: Progress): Shortcut | undefined {
  if (fence || !receipts || !attempt) return undefined;
  return (connection, condition) =>
    receipts.withTable(connection, (table) => attempt.beginNewKey(table, condition));
}

async function runHandler({ receipts }: Context, execution: Execution, progress: Progress, held?: Borrowed) {
  const { attempt } = progress;
  try {
    if (attempt && !(await receipts?.withTable(held, (table) => attempt.begin(table)))) return;
  } catch (cause) {
    progress.failure = receiptsFailure(cause);
    throw cause;
  }
  const markDone = async (connection: object) => {
    if (!execution.isAtomic || !receipts?.transactionOf) throw new Error(NOT_ATOMIC);
    if (typeof (connection as { query?: unknown } | undefined)?.query !== 'function')
      throw new TypeError(
        'markDone: expected the mysql2 connection or the pg client that has the transaction',
      );
    await attempt?.mark(receipts.transactionOf(connection));
  };
  try {
    progress.outcome = await execution.run(markDone);
  } catch (cause) {
    fail(progress, handlerFailure(cause));
  }
}

/** A fence error replaces the handler's result. It does not replace a failure to begin the receipt. */
function noteFenceError(progress: Progress, error: FenceError): void {
  if (progress.outcome) fail(progress, error);
  else progress.failure ??= error;
}

function fail(progress: Progress, failure: Failure): void {
  progress.failure = failure;
  progress.outcome = outcomeOfFailure(failure);
  if (progress.receipt === 'written') progress.receipt = undefined;
}

async function endReceipt(
  { receipts }: Context,
  { isAtomic }: Execution,
  progress: Progress,
  held?: Borrowed,
) {
  const { attempt, outcome } = progress;
  if (!attempt || !outcome || progress.receipt) return;
  const write = async (table: Table) => {
    const hasPassed = outcome.state === 'passed';
    if (isAtomic) {
      if (await attempt.confirmMark(table, hasPassed ? outcome.result : undefined)) return 'committed';
      if (hasPassed) fail(progress, handlerFailure(new Error(NOT_COMMITTED)));
    }
    return (await attempt.end(table, progress.outcome ?? outcome)) ? 'written' : 'taken';
  };
  progress.receipt = await receipts?.withTable(held, write);
}
