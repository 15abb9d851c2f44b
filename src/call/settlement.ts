/** What a guard's receipt does to the run that awaits it. It is pure: `tick/settle.ts` asks and writes. */
import { counting } from '../errors/counting.ts';
import type { EndedReceipt, GuardMemory, Receipt } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Restore } from '../record/controls.ts';
import type { Reason } from '../record/reasons.ts';
import {
  type AwaitedReceipt,
  dueOf,
  mayHaveRun,
  type Run,
  type RunState,
  type RunWithResult,
} from '../record/run.ts';
import { DAY, MINUTE } from '../time/duration.ts';
import { ABANDONED, evaluateReceipt } from './guard-reply.ts';
import { failure, fieldsOf, type Result } from './result.ts';
import { stateAfter } from './run-state.ts';

export type AwaitingRun = RunWithResult & { receipt: AwaitedReceipt };

export interface Settling {
  job: Job;
  run: AwaitingRun;
  answer: Receipt & GuardMemory;
  restore: Restore | undefined;
  secrets: string[];
  now: number;
}

/** A proxy may have repeated a request that was turned away. That copy may be on its way for this long. */
const COPY_MAY_ARRIVE_FOR = 5 * MINUTE;

/** For a guard that does not say what it has forgotten. It keeps a receipt for 7 days. */
const SURELY_KEPT = 6 * DAY;

const NEVER_STARTED: Result = {
  ...failure('unreachable', 'the guard has no receipt of it, so its handler never started'),
  errorCode: 'NO_RECEIPT',
  settledBy: 'receipt',
};

const ABANDONED_BY_RECEIPT: Result = { ...ABANDONED, settledBy: 'receipt' };

/** Undefined when the answer changes nothing. */
export function settled(settling: Settling): Run | undefined {
  const { job, run, answer, now } = settling;
  const { doubt } = run.receipt;
  if (answer.state === 'abandoned') {
    if (run.result.reason === 'abandoned') return undefined;
    // Its handler may only have lost its database connection, and may yet end.
    return { ...withResult(settling, ABANDONED_BY_RECEIPT), receipt: { ...run.receipt, doubt: 'abandoned' } };
  }
  if (answer.state === 'running') {
    if (isInDoubt(run) || run.result.reason === 'abandoned') return undefined;
    // A request has arrived after all, so the run must stop saying that none did.
    const reason = doubt ?? 'connection-lost';
    const error = 'its request arrived late, and was running when last asked about';
    return {
      ...withResult(settling, { outcome: 'FAIL', reason, error }),
      receipt: { ...run.receipt, doubt: reason },
    };
  }
  if (answer.state !== 'none' && !isOfEarlierCall(answer, run.receipt)) {
    const finishedAt = Math.min(Math.max(Date.parse(answer.finished_at), run.result.startedAt ?? 0), now);
    return withResult(settling, evaluateReceipt(job, answer), undefined, finishedAt);
  }
  return wouldRemember(settling) ? withNothingDone(settling) : withNothingProved(settling);
}

/** What a pending run becomes when its guard could start it a second time. */
export function lostReceipts(doubt: Reason): Result {
  const error = 'an earlier attempt may have run, and the guard has lost its receipts since';
  return { outcome: 'FAIL', reason: doubt, error };
}

/** A rerun that never started leaves the receipt of the call before. If that names no claim, only the clocks can tell. */
function isOfEarlierCall(
  { claimed_at, finished_at }: EndedReceipt,
  { isRerun, since }: AwaitedReceipt,
): boolean {
  if (!isRerun) return false;
  return claimed_at ? Date.parse(claimed_at) !== since : Date.parse(finished_at) < since;
}

function isInDoubt({ state, result }: AwaitingRun): boolean {
  return state === 'running' || (state === 'unknown' && !result.settledBy);
}

/** Whether the guard would still have a receipt, had a request of the run started a handler. */
function wouldRemember({ run, answer, restore, now }: Settling): boolean {
  const { receiptsId, since, doubtedSince = since } = run.receipt;
  const keptSince = answer.kept_since ? Date.parse(answer.kept_since) : now - SURELY_KEPT;
  if (receiptsId !== undefined) return answer.receipts === receiptsId && keptSince <= doubtedSince;
  // A restored store knows only which receipts the guard had before the backup was made.
  if (!restore?.receiptsIds?.some((id) => id === answer.receipts)) return false;
  return keptSince <= Math.max(dueOf(run), restore.from);
}

function withNothingDone(settling: Settling): Run | undefined {
  const { job, run, answer, now } = settling;
  const { receiptsId, since, doubt, stateBefore, timesLost = 0 } = run.receipt;
  if (receiptsId === undefined) return withResult(settling, NEVER_STARTED, stateBefore);
  if (!doubt && now - since > COPY_MAY_ARRIVE_FOR) return { ...run, receipt: undefined };
  if (!isInDoubt(run)) return undefined;

  const { undone = 0 } = answer;
  const error = `its atomic handler died ${counting(undone, 'time')} before its commit, so nothing was done`;
  const result = undone > 0 ? { ...NEVER_STARTED, error } : NEVER_STARTED;
  // A handler that kills its API must not do so at every tick.
  const state = stateBefore === 'pending' && undone > job.retries ? 'missed' : stateBefore;
  // It is still asked about, since the request may yet arrive.
  return { ...withResult(settling, result, state), receipt: { ...run.receipt, timesLost: timesLost + 1 } };
}

/** No later answer could prove more, so the run is not asked about again. */
function withNothingProved(settling: Settling): Run {
  const { run } = settling;
  const { doubt } = run.receipt;
  // The guard said that it had started.
  if (run.state === 'running') return withResult(settling, ABANDONED_BY_RECEIPT);
  if (run.state === 'pending' && doubt) return withResult(settling, lostReceipts(doubt), 'unknown');
  return { ...run, receipt: undefined };
}

/** For an `async` run, by the final reply at its `Location`. */
export function settledByReply(settling: Omit<Settling, 'answer' | 'restore'>, reply: Result): Run {
  return withResult(settling, reply, undefined, settling.now);
}

function withResult(
  { job, run, secrets, now }: Omit<Settling, 'answer' | 'restore'>,
  result: Result,
  state: RunState | undefined = undefined,
  finishedAt = run.claim ? now : run.result.finishedAt,
): Run {
  const fields = fieldsOf(result, secrets);
  const after = state ?? stateAfter(fields) ?? 'failed';
  const { sentPeriod } = run.receipt;
  return {
    ...run,
    // Its request has arrived after its day was closed, and has done that period's work.
    ...(sentPeriod && mayHaveRun(after) && { isWanted: true, period: sentPeriod }),
    // Under today's name, which is the one that a job with `after` waits for.
    jobName: job.name,
    everySlot: job.everySlot || undefined,
    state: after,
    result: { ...run.result, ...fields, attempt: run.receipt.attempt, finishedAt },
    claim: undefined,
    cause: undefined,
    retryAt: undefined,
    receipt: undefined,
  };
}
