/** Executes one request: takes its locks, passes the fence, writes its receipt and runs the handler, in that order. */
import type { Borrowed } from '../fence/connection.ts';
import { FenceError } from '../fence/error.ts';
import { expectNoCount, withFence } from '../fence/fence.ts';
import type { EndedReceipt, SkipWord } from '../http/guard-wire.ts';
import type { Context } from './context.ts';
import { lockNameOf } from './database.ts';
import { type Failure, handlerFailure, receiptsFailure, statusOf } from './failure.ts';
import { withLocks } from './locks.ts';
import { lockOfKey, type StartRequest } from './receipts/receipts.ts';

/** What a receipt keeps of a reply. */
export type ReplySummary = Omit<EndedReceipt, 'finished_at'>;

export interface Execution {
  /** No two executions of one handler overlap in this process. */
  handler: unknown;
  /** No two executions that share one of these names overlap. */
  locks: string[];
  /** Set if the execution is to leave a receipt. */
  start: StartRequest | undefined;
  run(): Promise<ReplySummary>;
  report(error: Failure): void;
}

/** With no `failure` and no `skip`, the handler's own reply is sent. */
export interface ExecutionResult {
  hasStarted: boolean;
  failure?: Failure;
  skip?: SkipWord;
}

interface Progress extends ExecutionResult {
  /** Set once the handler has ended. */
  reply?: ReplySummary;
  isReceiptEnded?: boolean;
}

/** Never rejects: a failure is part of the result. */
export async function execute(context: Context, execution: Execution): Promise<ExecutionResult> {
  const { fence, database, running } = context;
  const locks = [
    ...(execution.start ? [lockOfKey(execution.start.key)] : []),
    ...execution.locks,
    // Without it, a second handler would find the fence taken by the first, and mistake that for maintenance.
    ...(fence ? [`fence ${fence.lockName}`] : []),
  ];
  const held = [execution.handler, ...locks];
  const progress: Progress = { hasStarted: false };
  if (held.some((each) => running.has(each))) return { ...progress, skip: 'already-running' };

  for (const each of held) running.add(each);
  try {
    const attempt = () => runLocked(context, execution, progress, locks.map(lockNameOf));
    let hadLocks = await attempt();
    // The holder may have been an abandoned count, which the server dropped while we waited for it.
    if (!hadLocks && fence) {
      await expectNoCount(fence);
      hadLocks = await attempt();
    }
    if (!hadLocks) progress.skip = 'already-running';
  } catch (cause) {
    const needsReceipts = !fence || (execution.start && database !== fence);
    if (cause instanceof FenceError) {
      noteFenceError(progress, cause);
    } else if (!progress.hasStarted) {
      // After the start, only the receipt's last write can fail here, and that is tried again below.
      progress.failure ??= needsReceipts ? receiptsFailure(cause) : new FenceError('taking the lock', cause);
    }
  }
  // If this write fails, the reply is still sent, and the receipt will read as abandoned.
  await endReceipt(context, execution, progress).catch((cause) => execution.report(receiptsFailure(cause)));
  for (const each of held) running.delete(each);
  if (progress.failure) execution.report(progress.failure);
  return progress;
}

/** False if another connection holds one of the locks. After a rejection, the connection is closed and not pooled. */
async function runLocked(context: Context, execution: Execution, progress: Progress, locks: string[]) {
  const { fence, database } = context;
  const start = (connection?: Borrowed) => startHandler(context, execution, progress, connection);
  const end = (connection?: Borrowed) => endReceipt(context, execution, progress, connection);

  // One connection serves both where it can, so that a pool of two still has one for the handler.
  if (fence && fence.pool === database?.pool) {
    const { kind } = await withFence({ ...fence, alongside: locks }, async (lost, connection) => {
      await start(connection);
      // A receipt may say "passed" only if the fence held to the end. A write on the fence's own connection proves
      // that. Receipts in memory have no such proof, so they are ended after the fence is released.
      if (database !== fence && !lost.aborted) await end(connection);
    });
    if (kind === 'maintenance') progress.skip = kind;
    return kind !== 'busy';
  }

  const work = async (connection?: Borrowed) => {
    try {
      if (fence) {
        const { kind } = await withFence(fence, () => start(connection));
        if (kind !== 'passed') progress.skip = 'maintenance';
      } else {
        await start(connection);
      }
    } catch (cause) {
      if (!(cause instanceof FenceError)) throw cause;
      noteFenceError(progress, cause);
    }
    await end(connection);
  };
  if (database && locks.length > 0) return withLocks(database, locks, work);
  await work();
  return true;
}

async function startHandler(
  { receipts }: Context,
  execution: Execution,
  progress: Progress,
  connection?: Borrowed,
) {
  try {
    // A crash after this write leaves the key abandoned.
    progress.hasStarted =
      !execution.start || !receipts || (await receipts.begin(execution.start, connection));
  } catch (cause) {
    progress.failure = receiptsFailure(cause);
    throw cause;
  }
  try {
    if (progress.hasStarted) progress.reply = await execution.run();
    else progress.skip = 'already-running';
  } catch (cause) {
    fail(progress, handlerFailure(cause));
  }
}

/** A fence error replaces the handler's result. It does not replace a failure to begin the receipt. */
function noteFenceError(progress: Progress, error: FenceError): void {
  if (progress.hasStarted) fail(progress, error);
  else progress.failure ??= error;
}

function fail(progress: Progress, failure: Failure): void {
  progress.failure = failure;
  progress.reply = { state: 'failed', http_status: statusOf(failure), error_code: failure.code };
  progress.isReceiptEnded = false;
}

async function endReceipt(
  { receipts }: Context,
  { start }: Execution,
  progress: Progress,
  connection?: Borrowed,
) {
  if (!start || !progress.reply || progress.isReceiptEnded) return;
  await receipts?.end(start, { ...progress.reply, finished_at: new Date().toISOString() }, connection);
  progress.isReceiptEnded = true;
}
