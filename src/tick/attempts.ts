/** The requests of one call: the first, and its retries. */
import { nextTimeOfDay } from '../calendar/hours.ts';
import type { Caller } from '../call/caller.ts';
import type { Call } from '../call/request.ts';
import { failure } from '../call/result.ts';
import { type Attempts, notAttempted, type Send, withRetries } from '../call/retry.ts';
import { stateAfter } from '../call/run-state.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import { whyOffHours } from '../plan/rules.ts';
import type { Claim, Params } from '../record/run.ts';
import type { GuardedCall, JobCall } from './job-call.ts';
import type { Round } from './lane.ts';
import { recordAttempt, type SentAttempt } from './record-call.ts';

interface ClaimedCall {
  call: JobCall;
  claim: Claim;
  guard: GuardedCall;
  /** All that are sent. */
  params: Params;
}

/** Gives what the attempts come to, and each one that was made. */
export async function makeAttempts(
  round: Round,
  caller: Caller,
  { call, claim, guard, params }: ClaimedCall,
): Promise<{ attempts: Attempts; sent: SentAttempt[] }> {
  const { dispatcher, lock } = round;
  const { job, run, trigger } = call;
  const sent: SentAttempt[] = [];
  let rerun: string | undefined;

  const send: Send = async (count, earlierMayHaveRun) => {
    const attempt = run.attempts + count;
    const previous = sent.at(-1);
    if (previous) await recordAttempt(round, run, claim, previous, attempt - 1);
    // Under `--again`, a new ID could repeat what an attempt has committed, so only a known failure earns one.
    const keepsId = call.isAgain && rerun && previous && stateAfter(previous.result) !== 'failed';
    if ((earlierMayHaveRun || guard.isRerun) && !keepsId) rerun = `${run.runId}-${attempt}`;

    const startedAt = dispatcher.clock.now();
    const offHours = call.isForced ? undefined : whyOffHours(job, startedAt);
    if (offHours) return { outcome: 'SKIP', reason: offHours.reason, error: offHours.cause };
    const request: Call = {
      job,
      run,
      trigger,
      params,
      attempt,
      deadline: deadlineOf(call, startedAt),
      receipts: guard.receipt?.receiptsId,
      claimedAt: guard.receipt?.since,
      rerun,
      isAgain: call.isAgain && guard.isRerun,
    };
    const result = await caller.send(request, [dispatcher.cutOff, lock.lost]);
    sent.push({ result, startedAt, finishedAt: dispatcher.clock.now() });
    return result;
  };
  return { attempts: guard.conclude(await retrying(round, call, send, caller.fenced)), sent };
}

/** Sends with the job's retries, and keeps `round.down` up to date. */
export async function retrying(
  round: Round,
  { job, mayRetry }: JobCall,
  send: Send,
  fenced: Caller['fenced'] = (attempts) => attempts(),
): Promise<Attempts> {
  const { dispatcher, lock, settings, down } = round;
  const refusal = refusalIfDown(round, job);
  if (refusal) return refusal;

  const sendAndNote: Send = async (...attempt) => {
    const result = await send(...attempt);
    const { origin } = urlOf(job, settings.env.baseUrl);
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

export function refusalIfDown({ settings, down }: Round, job: Job): Attempts | undefined {
  if (down.size === 0) return undefined;
  const { origin } = urlOf(job, settings.env.baseUrl);
  if (!down.has(origin)) return undefined;
  return notAttempted(failure('unreachable', `not called, since an earlier job could not reach ${origin}`));
}

/** When the dispatcher stops waiting for an attempt, or else when the job's hours end. */
function deadlineOf({ job, isForced }: JobCall, startedAt: number): number {
  const { hours, timezone } = job;
  const endOfHours = hours && !isForced ? nextTimeOfDay(hours.until, startedAt, timezone) : Infinity;
  return Math.min(startedAt + (job.async?.deadline ?? job.timeout), endOfHours);
}
