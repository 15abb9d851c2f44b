import type { Caller } from '../call/caller.ts';
import { failure, type Result } from '../call/result.ts';
import { type Attempts, longestCall, withRetries } from '../call/retry.ts';
import { secretsOf } from '../config/env.ts';
import { type Job, urlOf } from '../config/manifest.ts';
import { redact } from '../errors/quote.ts';
import type { Rules } from '../plan/rules.ts';
import { claimRecord, type RunRecord, type StoredRecord } from '../record/record.ts';
import { type Claim, type Ending, writeEnd } from '../store/ledger.ts';
import { formatInstant } from '../time/zone.ts';
import { stampAt } from './dispatcher.ts';
import { type Pass, recordOptionsOf } from './lane.ts';

export interface Run {
  job: Job;
  claim: Claim;
  mayRetry(): Promise<boolean>;
}

const MAX_TEXT = 500;

/** The claim on a slot, or with a null slot, on a manual run. */
export function claimFor(
  { dispatcher }: Pass,
  job: Job,
  slot: number | null,
  rules: Rules,
  owed?: StoredRecord,
): Claim {
  const now = dispatcher.clock.now();
  const stored = claimRecord(job, slot, rules, stampAt(now, dispatcher.host));
  const deadline = now + longestCall(job);
  if (!owed) return { stored, deadline, kind: slot === null ? 'manual' : 'new' };
  const record = { ...stored.record, run_id: owed.record.run_id, attempts: owed.record.attempts + 1 };
  return { stored: { ...stored, record }, deadline, kind: 'owed' };
}

/** Makes the call of a committed claim. A crash anywhere in here leaves it `interrupted`. */
export async function callAndRecord(pass: Pass, caller: Caller, run: Run): Promise<void> {
  const { dispatcher, lock, journal, settings } = pass;
  const { stored } = run.claim;
  const { result, count, mayHaveRun } = await call(pass, caller, run);

  const now = dispatcher.clock.now();
  const secrets = secretsOf(settings.env);
  const clean = (text: string | undefined) =>
    text === undefined ? null : redact(text, secrets).slice(0, MAX_TEXT).toWellFormed();
  const record: RunRecord = {
    ...stored.record,
    finished_at: formatInstant(now, stored.record.timezone),
    duration_ms: Math.max(0, now - Date.parse(stored.record.started_at ?? '')),
    outcome: result.outcome,
    reason: result.reason,
    // The claim counted one attempt in advance.
    attempts: stored.record.attempts - 1 + count,
    http_status: result.status ?? null,
    error: clean(result.error),
    error_code: clean(result.errorCode),
    request_id: clean(result.requestId),
  };
  const isOwed = record.trigger === 'schedule' && ['unreachable', 'already-running'].includes(result.reason);
  const ending: Ending = mayHaveRun ? 'may-have-run' : isOwed ? 'owed' : 'not-run';
  journal.defer(writeEnd({ ...stored, record }, ending, recordOptionsOf(settings, now)));
  lock.lost.throwIfAborted();
}

async function call({ dispatcher, lock, settings, down }: Pass, caller: Caller, run: Run): Promise<Attempts> {
  const { job, claim, mayRetry } = run;
  const url = urlOf(job, settings.env.baseUrl);
  if (down.has(url.origin)) {
    const error = `not called, since an earlier job could not reach ${url.origin}`;
    return { result: failure('unreachable', error), count: 0, mayHaveRun: false };
  }
  const send = async (): Promise<Result> => {
    const result = await caller.send({ job, url, record: claim.stored.record }, [
      dispatcher.cutOff,
      lock.lost,
    ]);
    if (result.reason === 'unreachable') down.add(url.origin);
    else down.delete(url.origin);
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
