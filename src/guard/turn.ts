/** One request's turn: its locks, the fence, its receipt and the handler, in that order. */
import type { Borrowed } from '../fence/connection.ts';
import { FenceError } from '../fence/error.ts';
import { expectNoCount, withFence } from '../fence/fence.ts';
import type { EndedReceipt, SkipWord } from '../http/guard-wire.ts';
import type { Context } from './context.ts';
import { lockNameOf } from './database.ts';
import { type Failure, handlerFailure, receiptsFailure, statusOf } from './failure.ts';
import { withLocks } from './locks.ts';
import { lockOfKey, type Start } from './receipts/receipts.ts';

/** What a reply comes to, without its body. */
export type Verdict = Omit<EndedReceipt, 'finished_at'>;

export interface Turn {
  /** It does not overlap itself. */
  handler: unknown;
  /** Nor does it overlap another turn with one of these names. */
  locks: string[];
  /** Set if the turn is to leave a receipt. */
  start: Start | undefined;
  run(): Promise<Verdict>;
  report(error: Failure): void;
}

/** With no `failure` and no `skip`, the handler's reply stands. */
export interface TurnEnd {
  hasStarted: boolean;
  failure?: Failure;
  skip?: SkipWord;
}

interface Progress extends TurnEnd {
  /** Of the handler's reply. */
  verdict?: Verdict;
  isReceiptEnded?: boolean;
}

/** It never rejects. */
export async function takeTurn(context: Context, turn: Turn): Promise<TurnEnd> {
  const { fence, database, running } = context;
  const locks = [
    ...(turn.start ? [lockOfKey(turn.start.key)] : []),
    ...turn.locks,
    // Without it, a second handler would find the fence taken by the first, and mistake that for maintenance.
    ...(fence ? [`fence ${fence.lockName}`] : []),
  ];
  const held = [turn.handler, ...locks];
  const progress: Progress = { hasStarted: false };
  if (held.some((each) => running.has(each))) return { ...progress, skip: 'already-running' };

  for (const each of held) running.add(each);
  try {
    const attempt = () => runLocked(context, turn, progress, locks.map(lockNameOf));
    let hadLocks = await attempt();
    // The holder may have been an abandoned count, which the server dropped while we waited for it.
    if (!hadLocks && fence) hadLocks = await expectNoCount(fence).then(attempt);
    if (!hadLocks) progress.skip = 'already-running';
  } catch (cause) {
    const needsReceipts = !fence || (turn.start && database !== fence);
    if (cause instanceof FenceError) noteDoubt(progress, cause);
    // Once it has started, all else that can fail is the end of its receipt, which gets a second try below.
    else if (!progress.hasStarted)
      progress.failure ??= needsReceipts ? receiptsFailure(cause) : new FenceError('taking the lock', cause);
  }
  // The reply is true without it, so it is still sent. The receipt will read as abandoned.
  await endReceipt(context, turn, progress).catch((cause) => turn.report(receiptsFailure(cause)));
  for (const each of held) running.delete(each);
  if (progress.failure) turn.report(progress.failure);
  return progress;
}

/** False if another holds one of the locks. A rejection keeps its connection from going back to the pool. */
async function runLocked(context: Context, turn: Turn, progress: Progress, locks: string[]) {
  const { fence, database } = context;
  const start = (connection?: Borrowed) => startHandler(context, turn, progress, connection);
  const end = (connection?: Borrowed) => endReceipt(context, turn, progress, connection);

  // One connection serves both where it can, so that a pool of two still has one for the handler.
  if (fence && fence.pool === database?.pool) {
    const { kind } = await withFence({ ...fence, alongside: locks }, async (lost, connection) => {
      await start(connection);
      // Receipts in memory wait for the fence's release. A write on its connection is as good a proof.
      if (database !== fence && !lost.aborted) await end(connection);
    });
    if (kind === 'maintenance') progress.skip = kind;
    return kind !== 'busy';
  }

  const work = async (connection?: Borrowed) => {
    try {
      if (!fence) await start(connection);
      else if ((await withFence(fence, () => start(connection))).kind !== 'passed')
        progress.skip = 'maintenance';
    } catch (cause) {
      if (!(cause instanceof FenceError)) throw cause;
      noteDoubt(progress, cause);
    }
    await end(connection);
  };
  return database && locks.length > 0 ? withLocks(database, locks, work) : work().then(() => true);
}

async function startHandler({ receipts }: Context, turn: Turn, progress: Progress, connection?: Borrowed) {
  try {
    // A crash after this write leaves the key abandoned.
    progress.hasStarted = !turn.start || !receipts || (await receipts.begin(turn.start, connection));
  } catch (cause) {
    progress.failure = receiptsFailure(cause);
    throw cause;
  }
  try {
    if (progress.hasStarted) progress.verdict = await turn.run();
    else progress.skip = 'already-running';
  } catch (cause) {
    fail(progress, handlerFailure(cause));
  }
}

/** A doubt of the fence's outranks what the handler did, and not a receipt that could not be begun. */
function noteDoubt(progress: Progress, doubt: FenceError): void {
  if (progress.hasStarted) fail(progress, doubt);
  else progress.failure ??= doubt;
}

function fail(progress: Progress, failure: Failure): void {
  progress.failure = failure;
  progress.verdict = { state: 'failed', http_status: statusOf(failure), error_code: failure.code };
  progress.isReceiptEnded = false;
}

async function endReceipt({ receipts }: Context, { start }: Turn, progress: Progress, connection?: Borrowed) {
  if (!start || !progress.verdict || progress.isReceiptEnded) return;
  await receipts?.end(start, { ...progress.verdict, finished_at: new Date().toISOString() }, connection);
  progress.isReceiptEnded = true;
}
