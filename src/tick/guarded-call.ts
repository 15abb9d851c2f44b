/** What a guard adds to a call: its list comes before the claim, and a doubt is left for `settle.ts`. */
import { describeRoute, type GuardError, guardUrlOf, readList, routeOf } from '../call/guard-client.ts';
import { NOT_SETTLED } from '../call/life.ts';
import { failure, type Result } from '../call/result.ts';
import type { Attempts, Send } from '../call/retry.ts';
import { CODES, type RouteList } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { isUnstarted } from '../record/reasons.ts';
import { type AwaitedReceipt, mayHaveRun, type Run, type RunWithResult } from '../record/run.ts';
import type { Round } from './lane.ts';

export interface GuardedCall {
  /** Set when the job must not be called: why not. */
  refusal?: Attempts | undefined;
  /** Set when the guard keeps receipts. It is stored with the claim. */
  receipt?: AwaitedReceipt | undefined;
  /** What the attempts come to, in the light of those of earlier rounds. */
  conclude(attempts: Attempts): Attempts;
  /** The ended run, with the receipt that is still to be asked for. `results` has one for each attempt. */
  withReceipt(ended: RunWithResult, attempts: Attempts, results: Result[]): RunWithResult;
}

/** Makes attempts as a call does, so that an API that is restarting gets the same retries. */
type Retrying = (send: Send) => Promise<Attempts>;

export async function askGuard(round: Round, job: Job, run: Run, retrying: Retrying): Promise<GuardedCall> {
  const url = guardUrlOf(round.settings, job);
  const listed = await listWith(round, job, url, retrying);
  const earlier = run.receipt;
  const isRerun = mayHaveRun(run.state);
  // Under another ID, a guard could start what it no longer remembers having started. A rerun asks for that.
  const doubt = isRerun ? undefined : earlier?.doubt;
  const receiptsId = 'routes' in listed && !doubt ? listed.receipts : earlier?.receiptsId;
  const since = round.dispatcher.clock.now();
  const receipt = receiptsId
    ? { receiptsId, since, attempt: run.attempts + 1, stateBefore: run.state, doubt, isRerun }
    : undefined;

  return {
    refusal: 'routes' in listed ? undefined : listed,
    receipt,
    conclude(attempts) {
      if (attempts.result.errorCode !== CODES.changed) return attempts;
      round.lists.delete(url);
      if (!doubt) return attempts;
      const error = 'an earlier attempt may have run, and the guard has lost its receipts since';
      return { ...attempts, mayHaveRun: true, result: { ...attempts.result, reason: doubt, error } };
    },
    withReceipt(ended, attempts, results) {
      const { state, result } = ended;
      if (!attempts.mayHaveRun) {
        // A request that was turned away may have a twin, which something on the way repeated.
        const wasTurnedAway = result.httpStatus !== undefined && result.reason !== 'maintenance';
        const own = wasTurnedAway && receipt ? { ...receipt, attempt: ended.attempts } : undefined;
        return { ...ended, receipt: earlier?.doubt ? earlier : (own ?? earlier) };
      }
      if (!receipt || state !== 'unknown' || result.reason === 'abandoned')
        return { ...ended, receipt: undefined };
      const index = results.findLastIndex((each) => !isUnstarted(each));
      const attempt = index < 0 ? ended.attempts : run.attempts + index + 1;
      return {
        ...ended,
        result: { ...result, error: `${result.error}${NOT_SETTLED}` },
        receipt: { ...receipt, attempt, doubt: results[index]?.reason ?? result.reason },
      };
    },
  };
}

/** An origin's list is read once in a round. If the job is not on it, this gives the reason. */
async function listWith(
  round: Round,
  job: Job,
  url: string,
  retrying: Retrying,
): Promise<RouteList | Attempts> {
  const { settings, lists, dispatcher, journal, lock } = round;
  let list = lists.get(url);
  if (!list) {
    // The last call's record must not wait for another API's answer.
    if (lists.size > 0) await journal.commit();
    const { exchange } = await dispatcher.loadCaller(settings);
    const asking = { exchange, signals: [dispatcher.cutOff, lock.lost] };
    const tries = await retrying(async () => {
      const answer = await readList(settings, job, asking).catch((error: GuardError) => error.result);
      if ('reason' in answer && answer.reason === 'unreachable') return answer;
      list = answer;
      return { outcome: 'PASS', reason: 'ok' };
    });
    if (!list) return tries;
    lists.set(url, list);
  }
  if ('routes' in list && routeOf(settings, job, list)) return list;
  const error = `${describeRoute(job, settings)} is not on the list of routes at ${url}`;
  return { result: 'routes' in list ? failure('unguarded', error) : list, count: 0, mayHaveRun: false };
}
