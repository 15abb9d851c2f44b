/** What the store keeps of a call: each attempt that is retried, and the run as the call leaves it. */
import { fieldsOf, type Result } from '../call/result.ts';
import type { Attempts } from '../call/retry.ts';
import { stateAfter, stateIfUnstarted } from '../call/run-state.ts';
import { secretsOf } from '../env/env.ts';
import type { Claim, Run, RunResult, RunWithResult } from '../record/run.ts';
import { changeRun, type Write, type Written } from '../store/ledger.ts';
import { type Round, writeOptionsOf } from './lane.ts';

/** An attempt that has ended. */
export interface SentAttempt {
  result: Result;
  startedAt: number;
  finishedAt: number;
}

/** For an attempt that is about to be retried. Its run stays `running`. */
export async function recordAttempt(
  round: Round,
  run: Run,
  claim: Claim,
  sent: SentAttempt,
  attempt: number,
): Promise<void> {
  const result = resultOf(round, claim, sent, attempt);
  const change = (stored: Run) =>
    stored.claim?.id === claim.id ? { ...stored, attempts: attempt, result } : undefined;
  round.journal.defer(changeRun(run, change, writeOptionsOf(round)));
  // The call goes on if the store fails, and the write then commits with the call's end.
  await round.journal.commit().catch(() => {});
}

/** `run` is as it was before its claim. */
export function endedRun(
  round: Round,
  run: Run,
  claim: Claim,
  attempts: Attempts,
  sent: SentAttempt[],
): RunWithResult {
  const now = round.dispatcher.clock.now();
  const total = run.attempts + attempts.count;
  const last = { startedAt: claim.startedAt, finishedAt: now, ...sent.at(-1), result: attempts.result };
  const result = resultOf(round, claim, last, attempts.count > 0 ? total : undefined);
  if (!attempts.mayHaveRun)
    return { ...run, attempts: total, result, state: stateIfUnstarted(run, result, round.settings.site) };

  // An attempt that may have run outranks a later attempt that did not start.
  const states = [...sent, last].map((each) => stateAfter(each.result));
  const retryAfter = claim.trigger === 'schedule' ? attempts.againAfter : undefined;
  return {
    ...run,
    attempts: total,
    result,
    state: states.findLast(Boolean) ?? 'unknown',
    cause: undefined,
    retryAt: retryAfter === undefined ? undefined : now + retryAfter,
  };
}

/** Ends a claimed run, unless another round has recorded it as interrupted already. */
export function writeEnd(round: Round, claimId: string, ended: Run, claimed?: Written): Write {
  const change = ({ claim, problem, hasFailed, ack }: Run) =>
    claim?.id === claimId ? { ...ended, problem, hasFailed, ack } : undefined;
  return changeRun(ended, change, writeOptionsOf(round), claimed);
}

function resultOf(
  { settings }: Round,
  claim: Claim,
  sent: SentAttempt,
  attempt: number | undefined,
): RunResult {
  const { trigger, host, shouldRun } = claim;
  const { result, startedAt, finishedAt } = sent;
  const fields = fieldsOf(result, secretsOf(settings.env));
  return { ...fields, trigger, host, shouldRun, attempt, startedAt, finishedAt };
}
