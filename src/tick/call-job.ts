/** Claim, call, record: the one way in which a job is run, whatever its trigger. */

import type { Caller } from '../call/caller.ts';
import { failure, type Result } from '../call/result.ts';
import { type Attempts, longestCall, withRetries } from '../call/retry.ts';
import { secretsOf } from '../config/env.ts';
import { type Job, urlOf } from '../config/manifest.ts';
import type { Site } from '../config/site.ts';
import { redact } from '../errors/redact.ts';
import { claimRecord, type Run } from '../plan/records.ts';
import type { Rules } from '../plan/rules.ts';
import type { Owed } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import { type Ending, type Write, writeClaim, writeEnd } from '../store/ledger.ts';
import { stampAt } from './dispatcher.ts';
import { type Pass, recordOptionsOf } from './lane.ts';

export interface JobCall {
  job: Job;
  run: Run;
  rules: Rules;
  /** Set when the slot is tried again. */
  owed?: Owed | undefined;
  /** What commits with the claim, or else not at all. */
  move?: Write;
  /** Asked before each retry, since a control may have come since. */
  mayRetry(): Promise<boolean>;
}

const MAX_TEXT = 500;

/** False when another pass came first, and nothing was claimed or called. */
export async function callJob(pass: Pass, caller: Caller, call: JobCall): Promise<boolean> {
  const { dispatcher, lock, journal, settings } = pass;
  const { job, run, rules, owed, move } = call;
  const started = dispatcher.clock.now();
  const fresh = claimRecord(job, run, rules, stampAt(started, dispatcher.host));
  const record = owed ? { ...fresh, runId: owed.record.runId, attempts: owed.record.attempts + 1 } : fresh;
  const claim = { record, isOwed: owed !== undefined, deadline: started + longestCall(job) };

  lock.lost.throwIfAborted();
  // A crash before this commit leaves the slot due. After it, the slot is `interrupted`, and is not sent again.
  if (!(await journal.commit(writeClaim(claim, move)))) return false;

  const attempts = await attempt(pass, caller, call, record);

  const now = dispatcher.clock.now();
  const ended = {
    ...record,
    ...outcomeOf(attempts, owed, secretsOf(settings.env)),
    finishedAt: now,
    // The claim counted one attempt in advance.
    attempts: record.attempts - 1 + attempts.count,
  };
  journal.defer(
    writeEnd(ended, endingOf(call, attempts, settings.site, now), recordOptionsOf(settings, now)),
  );
  lock.lost.throwIfAborted();
  return true;
}

async function attempt(
  pass: Pass,
  caller: Caller,
  { job, mayRetry }: JobCall,
  record: StoredRecord,
): Promise<Attempts> {
  const { dispatcher, lock, settings, down } = pass;
  const { origin } = urlOf(job, settings.env.baseUrl);
  if (down.has(origin)) {
    const error = `not called, since an earlier job could not reach ${origin}`;
    return { result: failure('unreachable', error), count: 0, mayHaveRun: false };
  }
  const send = async (): Promise<Result> => {
    const result = await caller.send({ job, record }, [dispatcher.cutOff, lock.lost]);
    if (result.reason === 'unreachable') down.add(origin);
    else down.delete(origin);
    return result;
  };
  const pause = async (ms: number) => {
    await dispatcher.clock.sleep(ms, dispatcher.stop);
    return !dispatcher.stop.aborted && !lock.lost.aborted && mayRetry();
  };
  return caller.fenced((fenceLost) =>
    withRetries(job, send, async (ms) => (await pause(ms)) && !fenceLost?.aborted),
  );
}

function outcomeOf({ result, mayHaveRun }: Attempts, owed: Owed | undefined, secrets: string[]) {
  // The API has had this slot before, so a try that did not arrive must not make it read as undelivered.
  if (owed?.notBefore != null && !mayHaveRun) {
    const { outcome, reason, httpStatus, error, errorCode, requestId } = owed.record;
    return { outcome, reason, httpStatus, error, errorCode, requestId };
  }
  const clean = (text: string | undefined) =>
    text === undefined ? null : redact(text, secrets).slice(0, MAX_TEXT).toWellFormed();
  return {
    outcome: result.outcome,
    reason: result.reason,
    httpStatus: result.status ?? null,
    error: clean(result.error),
    errorCode: clean(result.errorCode),
    requestId: clean(result.requestId),
  };
}

/** A slot stays owed if it provably never ran, or if the API asked for it again later. Maintenance is a skip, and in production a loss. */
function endingOf(
  { run, owed }: JobCall,
  { result, mayHaveRun, againAfter }: Attempts,
  site: Site,
  now: number,
): Ending {
  if (run.trigger === 'schedule') {
    if (againAfter !== undefined) return { kind: 'owed', notBefore: now + againAfter };
    if (!mayHaveRun && result.reason !== 'maintenance')
      return { kind: 'owed', notBefore: owed?.notBefore ?? null };
    if (!mayHaveRun && site.environment === 'production') return { kind: 'missed' };
  }
  return { kind: mayHaveRun ? 'may-have-run' : 'not-run' };
}
