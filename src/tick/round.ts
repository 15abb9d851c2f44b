/** One lane, once: for each job in order, decide, write what that changes, and call the job if a slot is to run. */
import { shareOf } from '../hosts/share.ts';
import type { Job } from '../manifest/manifest.ts';
import { changesBetween, type Decision, decide } from '../plan/decide.ts';
import { isIdle } from '../plan/needs.ts';
import { type Rules, skipCauseOfLateCall } from '../plan/rules.ts';
import { awaitsCall, type Run } from '../record/run.ts';
import { type JobChange, writeJob } from '../store/ledger.ts';
import { readHolds } from '../store/tables/periods.ts';
import { readRun } from '../store/tables/runs.ts';
import { callJob } from './call-job.ts';
import { stampOf } from './dispatcher.ts';
import { noticeOfEdit } from './edit-notice.ts';
import { together } from './journal.ts';
import { currentRules, hasBeenStopped, type Round, writeOptionsOf } from './lane.ts';
import { withPeriod } from './read-period.ts';
import { readActive, type StoredSituation, withRecentRuns, withUpstream } from './read-state.ts';
import { isAwaiting, recover } from './recover.ts';
import { warnOfClock, warnOfUnknownYear } from './warnings.ts';

/** How a round left its lane. */
export interface RoundEnd {
  now: number;
  rules: Rules;
  /** Whether a job has another slot to call at once. */
  hasMore: boolean;
  /** The names of the jobs that its jobs wait for. */
  awaited: Set<string>;
  /** How many entries the tick had reported when it began. */
  reportedBefore: number;
}

interface Decided {
  situation: StoredSituation;
  decision: Decision;
}

/** One reading of the clock settles which slots are due for the whole round. */
export async function runRound(round: Round): Promise<RoundEnd> {
  const { dispatcher, lock, journal } = round;
  const { clock, entries, limitCalls, stop } = dispatcher;
  const now = clock.now();
  const { jobs, changedAt } = await shareOf(round, now);
  // Before the runs are read, since a receipt may make one pending.
  await recover(round, jobs, 'those-due');
  const rules = await currentRules(round);
  const end: RoundEnd = { now, rules, hasMore: false, awaited: new Set(), reportedBefore: entries.length };

  const all = await readActive(lock.sql, rules, jobs, now);
  const busy = all
    .map((each) => ({ ...each, changedAt: changedAt(each.job) }))
    .filter((each) => !isIdle(each));
  if (busy.length === 0) return end;
  const holds = await readHolds(lock.sql);
  await warnOfClock(round, busy);
  await warnOfUnknownYear(round, busy);

  let lastCalled: Run | undefined;
  for (const read of await withRecentRuns(lock.sql, busy)) {
    if (stop.aborted) break;
    const situation = { ...read, holds };
    let decided = await decideNow(round, situation, end);
    if (decided?.decision.next.kind === 'call' && lastCalled?.state === 'unknown' && lastCalled.receipt) {
      // The next round starts from the top, so the resend keeps its place.
      if (await isToBeResent(round, jobs, lastCalled)) return { ...end, hasMore: true };
      lastCalled = undefined;
      decided = await decideNow(round, situation, end);
    }
    if (decided?.decision.next.kind !== 'call') {
      await act(round, decided, end);
    } else if (limitCalls.activeCount < limitCalls.concurrency) {
      lastCalled = await limitCalls(() => act(round, decided, end));
    } else {
      // The last call's record must not wait with us for a turn, and the decision may not hold after the wait.
      await journal.commit();
      lastCalled = await limitCalls(async () => act(round, await decideNow(round, situation, end), end));
    }
  }
  return end;
}

/** Asks for the receipt of a call whose reply was lost. A job that is lost again and again must not starve its lane. */
async function isToBeResent(round: Round, jobs: Job[], { runId, jobId }: Run): Promise<boolean> {
  await round.journal.commit();
  const lost = await readRun(round.lock.sql, runId);
  if (!lost || !isAwaiting(lost)) return false;
  await (await import('./settle.ts')).settleRuns(round, jobs, [lost], true);
  const { state, receipt } = (await readRun(round.lock.sql, runId)) ?? {};
  const retries = jobs.find(({ id }) => id === jobId)?.retries ?? 0;
  return state === 'pending' && (receipt?.timesLost ?? 0) <= Math.max(retries, 1);
}

/** Earlier calls took time, in which the job may have been paused, have become too late, or got what it waited for. */
async function decideNow(round: Round, read: StoredSituation, end: RoundEnd): Promise<Decided | undefined> {
  const { dispatcher, lock, journal } = round;
  // The job is left as it is, since another host may be on and take its slot.
  if (hasBeenStopped(round, read.job)) return undefined;
  if (read.job.after.length > 0) await journal.commit();
  end.rules = await currentRules(round);
  const situation = await withUpstream(lock.sql, { ...read, rules: end.rules });
  return { situation, decision: decide(situation, stampOf(dispatcher)) };
}

/** Gives the run that it called, if any. */
async function act(round: Round, decided: Decided | undefined, end: RoundEnd): Promise<Run | undefined> {
  if (!decided) return undefined;
  const { dispatcher, journal, settings } = round;
  const { situation, decision } = decided;
  const { job, stored, state, running } = situation;
  const { cursor, runs, next } = decision;
  const changeTo = (decidedRuns: Run[]): JobChange => ({
    stored,
    cursor,
    changes: changesBetween(state.runs, decidedRuns),
  });
  const notice = noticeOfEdit(situation, decision, dispatcher.host);

  // After an edit, the job's last call may still be in flight in its old lane.
  if (next.kind !== 'call' || running) {
    if (next.kind === 'wait') for (const { name } of next.awaited) end.awaited.add(name);
    const change = changeTo(runs);
    if (cursor !== stored.cursor || change.changes.length > 0)
      journal.defer(together(writeJob(change, writeOptionsOf(round)), notice));
    return undefined;
  }

  // Loaded before the claim: a broken install must not use up a slot.
  const caller = await dispatcher.loadCaller(settings);
  if (dispatcher.stop.aborted) return undefined;
  const run = await withPeriod(round.lock.sql, { ...situation, state: { ...state, runs } }, next.run);
  const ended = await callJob(round, caller, {
    job,
    run,
    trigger: 'schedule',
    changeWith: (called) => changeTo(runs.map((each) => (each === next.run ? called : each))),
    alsoWrite: notice,
    mayRetry: async () => !skipCauseOfLateCall(job, await currentRules(round), dispatcher.clock.now()),
  });
  // If another process has written the job, as `ack` does, the next round decides anew.
  if (!ended || (decision.hasMore && !awaitsCall(ended) && !ended.claim)) end.hasMore = true;
  return ended;
}
