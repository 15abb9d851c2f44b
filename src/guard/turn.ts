/** One request's turn: its locks, the fence, its receipt and the handler, in that order. */
import type { Borrowed } from '../fence/connection.ts';
import { FenceError } from '../fence/error.ts';
import { expectNoCount, holdFence, withFence } from '../fence/fence.ts';
import type { EndedReceipt, SkipWord } from '../http/guard-wire.ts';
import type { Context } from './context.ts';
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
  const end: TurnEnd = { hasStarted: false };
  if (held.some((each) => running.has(each))) return { ...end, skip: 'already-running' };

  for (const each of held) running.add(each);
  try {
    const work = (connection?: Borrowed) => runLocked(context, turn, end, connection);
    if (!database || locks.length === 0) await work();
    else if (!(await withLocks(database, locks, work))) {
      if (fence) await expectNoCount(fence);
      // The holder may have been an abandoned count, which the server dropped while we waited for it.
      if (!fence || !(await withLocks(database, locks, work))) end.skip = 'already-running';
    }
  } catch (cause) {
    const needsReceipts = !fence || (turn.start && database !== fence);
    if (cause instanceof FenceError) end.failure ??= cause;
    else end.failure ??= needsReceipts ? receiptsFailure(cause) : new FenceError('taking the lock', cause);
  } finally {
    for (const each of held) running.delete(each);
  }
  if (end.failure) turn.report(end.failure);
  return end;
}

/** Fills in `end`. It rejects when the connection is in doubt, and must not go back to its pool. */
async function runLocked(context: Context, turn: Turn, end: TurnEnd, connection: Borrowed | undefined) {
  const { fence, receipts, database } = context;
  const { start } = turn;
  let verdict: Verdict | undefined;
  let doubt: Failure | undefined;

  const work = async () => {
    try {
      // A crash after this write leaves the key abandoned.
      end.hasStarted = !start || !receipts || (await receipts.begin(start, connection));
    } catch (cause) {
      doubt = receiptsFailure(cause);
      return;
    }
    if (!end.hasStarted) end.skip = 'already-running';
    else verdict = await turn.run();
  };
  try {
    // One connection serves both where it can, so that a pool of two still has one for the handler.
    const shared = fence?.pool === database?.pool && connection;
    const passage = await (!fence
      ? work()
      : shared
        ? holdFence(shared, fence, work)
        : withFence(fence, work));
    if (passage?.kind === 'maintenance') end.skip = 'maintenance';
  } catch (cause) {
    end.failure = handlerFailure(cause);
    if (cause instanceof FenceError) doubt ??= cause;
    verdict = { state: 'failed', http_status: statusOf(end.failure), error_code: end.failure.code };
  }

  if (start && verdict && end.hasStarted) {
    const receipt = { ...verdict, finished_at: new Date().toISOString() };
    // The reply is true without it, so it is still sent. The receipt will read as abandoned.
    await receipts?.end(start, receipt, connection).catch((cause) => turn.report(receiptsFailure(cause)));
  }
  if (doubt) {
    end.failure = doubt;
    throw doubt;
  }
}
