/**
 * What a guard adds to a call. Before the claim, the job's route must be on the guard's list. After the call, a run
 * that may have run keeps what `settle.ts` needs to ask for its receipt.
 */
import {
  describeRoute,
  type GuardError,
  guardUrlOf,
  isOfOtherJob,
  readList,
  readReceipt,
  routeOf,
} from '../call/guard-client.ts';
import { keyOf } from '../call/request.ts';
import { failure } from '../call/result.ts';
import { type Attempts, notAttempted } from '../call/retry.ts';
import { NOT_SETTLED } from '../call/run-state.ts';
import { lostReceipts } from '../call/settlement.ts';
import { CODES, type RouteList } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { isUnstarted } from '../record/reasons.ts';
import { mayHaveRun, type Run } from '../record/run.ts';
import { retrying } from './attempts.ts';
import type { GuardedCall, JobCall } from './job-call.ts';
import { type Round, transportOf } from './lane.ts';

export async function askGuard(round: Round, call: JobCall): Promise<GuardedCall> {
  const { job, run, trigger } = call;
  const url = guardUrlOf(round.settings, job);
  const listed = await listWithJob(round, call, url);
  const earlier = run.receipt;
  const isRepeat = mayHaveRun(run.state);
  const readsFirst = isRepeat && trigger === 'manual' && 'routes' in listed && listed.receipts !== null;
  const isRerun = readsFirst ? await hasEndedBadly(round, job, run) : isRepeat;
  // A run that was once in doubt keeps the ID of those receipts. A guard that has lost them then refuses the call,
  // and does not start the handler a second time. Only a deliberate repeat takes the new ID.
  const doubted = !isRepeat && earlier?.doubt ? earlier : undefined;
  const receiptsId = 'routes' in listed && !doubted ? listed.receipts : earlier?.receiptsId;
  const receipt = receiptsId
    ? {
        receiptsId,
        since: round.dispatcher.clock.now(),
        attempt: run.attempts + 1,
        stateBefore: run.state,
        doubt: doubted?.doubt,
        doubtedSince: doubted && (doubted.doubtedSince ?? doubted.since),
        timesLost: doubted?.timesLost,
        isRerun,
      }
    : undefined;

  return {
    refusal: 'routes' in listed ? undefined : listed,
    receipt,
    isRerun,
    conclude(attempts) {
      if (attempts.result.errorCode !== CODES.changed) return attempts;
      round.lists.delete(url);
      if (!doubted?.doubt) return attempts;
      return {
        ...attempts,
        mayHaveRun: true,
        result: { ...attempts.result, ...lostReceipts(doubted.doubt) },
      };
    },
    withReceipt(ended, attempts, results) {
      const { state, result } = ended;
      if (!attempts.mayHaveRun) {
        // A proxy may have repeated the request that was turned away, and the guard may have started that copy.
        const wasTurnedAway = result.httpStatus !== undefined && result.reason !== 'maintenance';
        const own = wasTurnedAway && receipt ? { ...receipt, attempt: ended.attempts } : undefined;
        return { ...ended, receipt: earlier?.doubt ? earlier : (own ?? earlier) };
      }
      if (!receipt || state !== 'unknown') return { ...ended, receipt: undefined };
      if (result.reason === 'abandoned')
        return { ...ended, receipt: { ...receipt, attempt: ended.attempts, doubt: 'abandoned' } };
      const index = results.findLastIndex((each) => !isUnstarted(each));
      const attempt = index < 0 ? ended.attempts : run.attempts + index + 1;
      return {
        ...ended,
        result: { ...result, error: `${result.error ?? 'an earlier attempt may have run'}${NOT_SETTLED}` },
        receipt: { ...receipt, attempt, doubt: results[index]?.reason ?? result.reason },
      };
    },
  };
}

/** `--job` asks for a rerun only if the receipt is `failed` or `abandoned`. Otherwise the guard answers from the receipt. */
async function hasEndedBadly(round: Round, job: Job, run: Run): Promise<boolean> {
  const { settings } = round;
  const transport = await transportOf(round);
  const receipt = await readReceipt(settings, job, keyOf(settings, job, run), transport).catch(
    () => undefined,
  );
  const isBad = receipt?.state === 'failed' || receipt?.state === 'abandoned';
  return isBad && !isOfOtherJob(settings, job, run, receipt);
}

/** An origin's list is read once in a round. If the job is not on it, this gives the reason. */
async function listWithJob(round: Round, call: JobCall, url: string): Promise<RouteList | Attempts> {
  const { settings, lists, journal } = round;
  const { job } = call;
  let list = lists.get(url);
  if (!list) {
    // The last call's record must not wait for another API's answer.
    if (lists.size > 0) await journal.commit();
    const transport = await transportOf(round);
    // With the job's retries, so that an API that is restarting gets the same time as from a call.
    const tries = await retrying(round, call, async () => {
      const answer = await readList(settings, job, transport).catch((error: GuardError) => error.result);
      if ('reason' in answer && answer.reason === 'unreachable') return answer;
      list = answer;
      return { outcome: 'PASS', reason: 'ok' };
    });
    if (!list) return tries;
    lists.set(url, list);
  }
  if ('routes' in list && routeOf(settings, job, list)) return list;
  const error = `${describeRoute(job, settings)} is not on the list of routes at ${url}`;
  return notAttempted('routes' in list ? failure('unguarded', error) : list);
}
