/** What a guard adds to a call: its list comes before the claim, and a doubt is left for `settle.ts`. */
import { describeRoute, type GuardError, guardUrlOf, readList, routeOf } from '../call/guard-client.ts';
import { keyOf, keyOfSlot } from '../call/request.ts';
import { failure } from '../call/result.ts';
import type { Attempts, Send } from '../call/retry.ts';
import { CODES, type RouteList } from '../http/guard-wire.ts';
import type { Job } from '../manifest/manifest.ts';
import { isUnstarted } from '../record/reasons.ts';
import type { StoredRecord } from '../record/record.ts';
import type { Slot } from '../record/slot.ts';
import { isInDoubt } from '../record/unsettled.ts';
import type { Write } from '../store/ledger.ts';
import { leaving } from '../store/settlement.ts';
import { findUnsettled } from '../store/tables/unsettled.ts';
import type { Pass } from './lane.ts';

export interface GuardedCall {
  /** Set when the job must not be called: why not. */
  refusal?: Attempts | undefined;
  /** The ID of the receipts that the call counts on. */
  receipts?: string | undefined;
  /** What the attempts come to, in the light of those of earlier passes. */
  conclude(attempts: Attempts): Attempts;
  /** The write of a claim or an end, with what its record leaves to ask. */
  write(record: StoredRecord, writeOf: (record: StoredRecord) => Write): Write;
}

interface Question {
  job: Job;
  /** Its slot, if that was claimed before. */
  claimed: Slot | null;
  isRerun: boolean;
  /** Makes attempts as a call does, so that an API that is restarting gets the same retries. */
  retrying(send: Send): Promise<Attempts>;
}

export async function askGuard(pass: Pass, question: Question): Promise<GuardedCall> {
  const { job, claimed, isRerun } = question;
  const { settings, lock, lists } = pass;
  const url = guardUrlOf(settings, job);
  const before = claimed ? await findUnsettled(lock.sql, keyOfSlot(settings, job, claimed)) : undefined;
  const listed = await listWith(pass, question, url);
  const [list, refusal] = 'routes' in listed ? [listed] : [undefined, listed];
  // Under another ID, a guard could start what it no longer remembers having started. A rerun asks for that.
  const earlierDoubt = isRerun ? null : (before?.doubt ?? null);
  const receipts = (earlierDoubt || !list ? before : list)?.receipts ?? undefined;

  return {
    refusal,
    receipts,
    conclude(attempts) {
      if (attempts.result.errorCode !== CODES.changed) return attempts;
      lists.delete(url);
      if (!earlierDoubt) return attempts;
      const error = 'an earlier attempt may have run, and the guard has lost its receipts since';
      return { ...attempts, mayHaveRun: true, result: { ...attempts.result, reason: earlierDoubt, error } };
    },
    write(plain, writeOf) {
      const key = keyOf(settings, job, plain);
      if (receipts === undefined) return leaving(writeOf(plain), key, undefined);
      const isDoubt = isInDoubt(plain);
      const record = isDoubt ? { ...plain, error: `${plain.error}; no receipt has settled it` } : plain;
      const doubt = isDoubt ? record.reason : earlierDoubt;
      // A request that was turned away may have a twin, which something on the way repeated.
      const wasTurnedAway = record.httpStatus !== null && record.reason !== 'maintenance';
      const isOpen = isDoubt || (isUnstarted(record) && (before !== undefined || wasTurnedAway));
      const unsettled = { record, key, receipts, doubt, isRerun, isSuperseded: false };
      return leaving(writeOf(record), key, isOpen ? unsettled : undefined);
    },
  };
}

/** An origin's list is read once in a pass. If the job is not on it, this gives the reason. */
async function listWith(pass: Pass, { job, retrying }: Question, url: string): Promise<RouteList | Attempts> {
  const { settings, lists, dispatcher, journal, lock } = pass;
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
