/** Claim, call, record: the one way in which a run is called, whatever its trigger. */
import type { Caller } from '../call/caller.ts';
import { longestCall } from '../call/retry.ts';
import { started } from '../call/run-state.ts';
import { paramsToSend } from '../manifest/params.ts';
import type { Claim, Run, RunWithResult } from '../record/run.ts';
import { prepareWrite } from '../store/ledger.ts';
import { makeAttempts, refusalIfDown } from './attempts.ts';
import { newId } from './dispatcher.ts';
import type { GuardedCall, JobCall } from './job-call.ts';
import { type Round, writeOptionsOf } from './lane.ts';
import { endedRun, writeEnd } from './record-call.ts';

const UNGUARDED: GuardedCall = {
  isRerun: false,
  conclude: (attempts) => attempts,
  withReceipt: (ended, { mayHaveRun }) => (mayHaveRun ? { ...ended, receipt: undefined } : ended),
};

/** Gives the run as the call leaves it. Undefined when another process came first, and nothing was claimed or called. */
export async function callJob(
  round: Round,
  caller: Caller,
  call: JobCall,
): Promise<RunWithResult | undefined> {
  const { dispatcher, lock, journal } = round;
  const { job, run, trigger, shouldRun = true } = call;
  const params = paramsToSend(job, call.params);
  const guard = job.guardPath ? await (await import('./guarded-call.ts')).askGuard(round, call) : UNGUARDED;
  const overlap =
    job.async && !call.isForced
      ? await (await import('./overdue-run.ts')).refusalIfStillRunning(round, job)
      : undefined;

  const startedAt = dispatcher.clock.now();
  const deadline = startedAt + longestCall(job);
  const { host } = dispatcher;
  const claim: Claim = { id: newId(), trigger, host, shouldRun, startedAt, deadline, stateBefore: run.state };
  const named = {
    ...run,
    jobName: job.name,
    jobType: job.type,
    lane: job.lane,
    everySlot: job.everySlot || undefined,
  };
  const commit = async (next: Run) => {
    const change = { ...call.changeWith(next), receiptsId: guard.receipt?.receiptsId };
    const { write, written } = prepareWrite(change, writeOptionsOf(round));
    return (await journal.commit(write, call.alsoWrite)) ? written : undefined;
  };

  lock.lost.throwIfAborted();
  const refusal = guard.refusal ?? overlap ?? refusalIfDown(round, job);
  if (refusal) {
    // With no claim, so that no crash leaves in doubt a call that was never made.
    const refused = guard.withReceipt(endedRun(round, named, claim, refusal, []), refusal, []);
    return (await commit(refused)) ? refused : undefined;
  }
  // A crash before this commit leaves the run as it was. After it, the run is unknown, until a receipt says more.
  const claimed = await commit({ ...named, state: 'running', claim, receipt: guard.receipt });
  if (!claimed) return undefined;

  const { attempts, sent } = await makeAttempts(round, caller, { call, claim, guard, params });
  const results = sent.map(({ result }) => result);
  const answered = endedRun(round, named, claim, attempts, sent);
  const ended =
    job.async && answered.state === 'running'
      ? started(answered, claim, job.async, guard.receipt, attempts.result.location)
      : guard.withReceipt(answered, attempts, results);
  journal.defer(writeEnd(round, claim.id, ended, claimed), { claimId: claim.id, ended });
  lock.lost.throwIfAborted();
  return ended;
}
