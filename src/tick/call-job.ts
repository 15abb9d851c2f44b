/** Claim, call, record: the one way in which a job is run, whatever its trigger. */

import type { Caller } from '../call/caller.ts';
import { failure, fieldsOf } from '../call/result.ts';
import { type Attempts, longestCall, type Send, withRetries } from '../call/retry.ts';
import { secretsOf } from '../env/env.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import type { Site } from '../manifest/site.ts';
import { claimRecord, type Run } from '../plan/records.ts';
import type { Rules } from '../plan/rules.ts';
import type { Owed } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import { type Ending, type Write, writeClaim, writeEnd } from '../store/ledger.ts';
import { stampAt } from './dispatcher.ts';
import type { GuardedCall } from './guarded-call.ts';
import { type Pass, recordOptionsOf } from './lane.ts';

export interface JobCall {
  job: Job;
  run: Run;
  rules: Rules;
  /** Set when the slot is tried again. */
  owed?: Owed | undefined;
  /** Set when a backfill calls a slot that has a claim already. */
  isClaimed?: boolean;
  /** Set when the slot may have run: a guard is to start the handler though it has a receipt. */
  again?: boolean;
  /** What commits with the claim, or else not at all. */
  move?: Write;
  /** Asked before each retry, since a control may have come since. */
  mayRetry(): Promise<boolean>;
}

export interface Called {
  record: StoredRecord;
  ending: Ending;
}

const UNGUARDED: GuardedCall = {
  conclude: (attempts) => attempts,
  write: (record, writeOf) => writeOf(record),
};

/** Undefined when another pass came first, and nothing was claimed or called. */
export async function callJob(pass: Pass, caller: Caller, call: JobCall): Promise<Called | undefined> {
  const { dispatcher, lock, journal, settings } = pass;
  const { job, run, rules, owed, move } = call;
  const isRerun = call.again === true || owed?.notBefore != null;
  const claimed = owed || call.isClaimed ? run.slot : null;
  const question = { job, claimed, isRerun, retrying: (send: Send) => attempt(pass, call, send) };
  const guard = job.guardPath
    ? await (await import('./guarded-call.ts')).askGuard(pass, question)
    : UNGUARDED;

  const started = dispatcher.clock.now();
  const record: StoredRecord = {
    ...claimRecord(job, run, rules, stampAt(started, dispatcher.host)),
    ...(owed && { runId: owed.record.runId, attempts: owed.record.attempts + 1 }),
    ...(call.again && { isRerun: true }),
  };
  const claim = {
    isOwed: owed !== undefined,
    isClaimed: call.isClaimed,
    deadline: started + longestCall(job),
  };
  const claiming = guard.write(record, (record) => writeClaim({ ...claim, record }, move));
  const conclude = (attempts: Attempts): [Called, Write] => {
    const now = dispatcher.clock.now();
    const ended = {
      ...record,
      ...outcomeOf(attempts, owed, secretsOf(settings.env)),
      finishedAt: now,
      // The claim counted one attempt in advance.
      attempts: record.attempts - 1 + attempts.count,
    };
    const ending = endingOf(call, attempts, settings.site, now);
    return [
      { record: ended, ending },
      guard.write(ended, (record) => writeEnd(record, ending, recordOptionsOf(settings, now))),
    ];
  };

  lock.lost.throwIfAborted();
  if (guard.refusal) {
    const [refused, end] = conclude(guard.refusal);
    // In one commit, so that no crash leaves in doubt a call that was never made.
    return (await journal.commit(both(claiming, end))) ? refused : undefined;
  }
  // A crash before this commit leaves the slot due. After it, the slot is `interrupted`, until a receipt says more.
  if (!(await journal.commit(claiming))) return undefined;

  const send: Send = (count, mayHaveRun) => {
    const rerun = isRerun || mayHaveRun ? `${record.runId}-${record.attempts - 1 + count}` : undefined;
    return caller.send({ job, record, receipts: guard.receipts, rerun }, [dispatcher.cutOff, lock.lost]);
  };
  const [called, end] = conclude(guard.conclude(await attempt(pass, call, send, caller.fenced)));
  journal.defer(end);
  lock.lost.throwIfAborted();
  return called;
}

async function attempt(
  pass: Pass,
  { job, mayRetry }: JobCall,
  send: Send,
  fenced: Caller['fenced'] = (attempts) => attempts(),
): Promise<Attempts> {
  const { dispatcher, lock, settings, down } = pass;
  const { origin } = urlOf(job, settings.env.baseUrl);
  if (down.has(origin)) {
    const error = `not called, since an earlier job could not reach ${origin}`;
    return { result: failure('unreachable', error), count: 0, mayHaveRun: false };
  }
  const sendAndNote: Send = async (...attempt) => {
    const result = await send(...attempt);
    if (result.reason === 'unreachable') down.add(origin);
    else down.delete(origin);
    return result;
  };
  const pause = async (ms: number) => {
    await dispatcher.clock.sleep(ms, dispatcher.stop);
    // If the rules cannot be read there is no retry, and what has happened so far is still recorded.
    return !dispatcher.stop.aborted && !lock.lost.aborted && mayRetry().catch(() => false);
  };
  return fenced((fenceLost) =>
    withRetries(job, sendAndNote, async (ms) => (await pause(ms)) && !fenceLost?.aborted),
  );
}

function both(first: Write, second: Write): Write {
  return async (tx) => {
    const records = await first(tx);
    return records?.concat((await second(tx)) ?? []);
  };
}

function outcomeOf({ result, mayHaveRun }: Attempts, owed: Owed | undefined, secrets: string[]) {
  // The API has had this slot before, so a try that did not arrive must not make it read as undelivered.
  if (owed?.notBefore != null && !mayHaveRun) {
    const { outcome, reason, httpStatus, error, errorCode, requestId } = owed.record;
    return { outcome, reason, httpStatus, error, errorCode, requestId };
  }
  return fieldsOf(result, secrets);
}

/**
 * A slot stays owed if it provably never ran, or if the API asked for it again later. Maintenance is a skip, and
 * in production a loss. A backfill makes no slot owed, since the job's latest may be.
 */
function endingOf(
  { run, owed }: JobCall,
  { result, mayHaveRun, againAfter }: Attempts,
  site: Site,
  now: number,
): Ending {
  if (run.trigger === 'schedule' || owed) {
    if (againAfter !== undefined) return { kind: 'owed', notBefore: now + againAfter };
    if (!mayHaveRun && result.reason !== 'maintenance')
      return { kind: 'owed', notBefore: owed?.notBefore ?? null };
    if (!mayHaveRun && site.environment === 'production') return { kind: 'missed' };
  }
  return { kind: mayHaveRun ? 'may-have-run' : 'not-run' };
}
