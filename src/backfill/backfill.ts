/** Makes up past slots, oldest first, under the same claims as the tick. */

import { findJob, type Job } from '../manifest/manifest.ts';
import type { Evidence, Left, Turn } from '../plan/backfill.ts';
import { skipRecord } from '../plan/records.ts';
import { type Rules, skipCauseOfBackfill } from '../plan/rules.ts';
import { mergedSkips } from '../plan/skips.ts';
import type { SkipCause } from '../record/reasons.ts';
import type { Slot } from '../record/slot.ts';
import type { Sql } from '../store/engine/sql.ts';
import { writeMakingUp } from '../store/ledger.ts';
import { readOwed } from '../store/tables/pending.ts';
import { callJob } from '../tick/call-job.ts';
import { type Dispatcher, stampAt } from '../tick/dispatcher.ts';
import { currentRules, type Pass, recordOptionsOf, withLane } from '../tick/lane.ts';
import { type Backfill, openJudge, readTurns } from './slots.ts';

/** Why a backfill ended before its last slot. */
export interface Halt {
  reason: SkipCause['reason'] | 'failed' | 'skipped' | 'one-at-a-time' | 'lock-busy' | 'stopped';
  cause: string;
  /** Set when it is a call that did not pass. */
  wasCalled?: boolean;
}

export interface BackfillProgress {
  job: Job;
  /** The calls of the range, and how many of them have been made or left. */
  turns: Turn[];
  done: number;
  left: (Left & { slot: Slot })[];
  halt?: Halt | undefined;
}

export type OnPlanned = (progress: BackfillProgress, sql: Sql) => Promise<void>;

/** Taking the lane costs more than a quick call, so it is kept this long before ticks get their turn. */
const LANE_KEPT = 200;

/** Under `lock: lockfile`, those who wait only look now and then. */
const LOCKFILE_GAP = 100;

const ONE_AT_A_TIME: Halt = {
  reason: 'one-at-a-time',
  cause: 'the destructive flag is manual, which allows one slot at a time',
};

/** `onPlanned` gets the progress before the first call. It is kept up to date from then on. */
export async function runBackfill(
  dispatcher: Dispatcher,
  backfill: Backfill,
  onPlanned: OnPlanned,
): Promise<void> {
  const { store, clock, stop } = dispatcher;
  const rules = await dispatcher.rules(store.sql, dispatcher.settings(), clock.now());
  const job = findJob(rules.settings, backfill.name);
  const { turns, again } = await readTurns(store.sql, job, backfill, rules, clock.now());
  const progress: BackfillProgress = { job, turns, done: 0, left: [] };
  await onPlanned(progress, store.sql);

  const makeUpSome = async (pass: Pass): Promise<Halt | 'go-on'> => {
    const until = performance.now() + LANE_KEPT;
    const judge = await openJudge(pass.lock.sql, job, again);
    for (let turn = turns[progress.done]; turn && !stop.aborted; turn = turns[progress.done]) {
      const rules = await currentRules(pass);
      const { evidence, verdict } = await judge(turn.slot, rules, clock.now());
      if ('reason' in verdict) {
        progress.left.push({ ...verdict, slot: turn.slot });
        progress.done++;
        continue;
      }
      const made = progress.done - progress.left.length;
      const halt =
        haltBefore(job, rules, clock.now(), made) ??
        (await makeUp(pass, job, turn, { ...evidence, ...verdict }, rules));
      if (!halt || halt.wasCalled) progress.done++;
      if (halt) return halt;
      if (performance.now() > until) break;
    }
    return 'go-on';
  };

  while (progress.done < turns.length && !progress.halt) {
    const ending = stop.aborted ? undefined : await withLane(dispatcher, job.lane, 'a backfill', makeUpSome);
    if (ending !== 'go-on') progress.halt = ending ?? haltWithoutLane(job, stop);
    else if (rules.settings.site.lock === 'lockfile') await clock.sleep(LOCKFILE_GAP, stop);
  }
}

/** What keeps the next call from being made, after `made` of them. */
export function haltBefore(job: Job, rules: Rules, now: number, made: number): Halt | undefined {
  const isOneAtATime = job.destructive && rules.settings.env.destructive === 'manual';
  return skipCauseOfBackfill(job, rules, now) ?? (isOneAtATime && made > 0 ? ONE_AT_A_TIME : undefined);
}

function haltWithoutLane({ lane }: Job, stop: AbortSignal): Halt {
  return stop.aborted
    ? { reason: 'stopped', cause: 'it was told to stop' }
    : { reason: 'lock-busy', cause: `lane ${lane} stayed busy` };
}

/** Undefined when the call passed. */
async function makeUp(
  pass: Pass,
  job: Job,
  { slot, others }: Turn,
  known: Evidence & { isRerun: boolean },
  rules: Rules,
): Promise<Halt | undefined> {
  const { dispatcher, lock, settings } = pass;
  const { clock, host } = dispatcher;
  const caller = await dispatcher.loadCaller(settings);
  const stamp = () => stampAt(clock.now(), host);
  const { record: before, isClaimed, isRerun } = known;
  const owed = isClaimed
    ? (await readOwed(lock.sql)).find(({ record }) => record.jobId === job.id && record.slot?.at === slot.at)
    : undefined;
  const merged = mergedSkips(job, others, slot.due).map((skip) => ({
    ...skipRecord(job, skip, rules, stamp()),
    trigger: 'backfill' as const,
  }));
  const options = recordOptionsOf(settings, clock.now());

  const called = await callJob(pass, caller, {
    ...{ job, rules, owed, isClaimed, again: isRerun },
    run: { trigger: 'backfill', slot },
    move: owed
      ? undefined
      : writeMakingUp({ job: job.id, at: slot.at, before, merged, newId: () => stamp().runId }, options),
    mayRetry: async () => !skipCauseOfBackfill(job, await currentRules(pass), clock.now()),
  });
  if (!called) return { reason: 'already-running', cause: 'another process is calling the job' };
  const { outcome, reason } = called.record;
  if (outcome === 'PASS') return undefined;
  return {
    reason: outcome === 'FAIL' ? 'failed' : 'skipped',
    cause: `a call ended ${outcome} ${reason}`,
    wasCalled: true,
  };
}
