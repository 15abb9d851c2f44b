/** One lane, once: for each job in order, read its state, decide, and call it if the decision is to run. */

import { shareOf } from '../hosts/share.ts';
import type { Job } from '../manifest/manifest.ts';
import { type Progress, startFrom } from '../plan/cursor.ts';
import { type Decision, decide } from '../plan/decide.ts';
import { withMissed } from '../plan/missed.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { withPassings } from '../plan/upstream.ts';
import { type JobState, NEW_JOB, type Passing } from '../record/job-state.ts';
import { readStates } from '../store/tables/cursors.ts';
import { callJob } from './call-job.ts';
import { cursorMoveOf } from './cursor-move.ts';
import { currentRules, hasBeenSwitchedOff, type Pass } from './lane.ts';
import { withUpstream } from './read-upstream.ts';
import { warnOfClock, warnOfUnknownYear } from './warnings.ts';

/** How a pass left its lane. */
export interface Passed {
  now: number;
  rules: Rules;
  /** Whether a `run-all` job has another slot due. */
  hasMore: boolean;
  /** The names of the jobs that its jobs wait for. */
  awaited: Set<string>;
  /** How many entries the tick had reported when it began. */
  reportedBefore: number;
  /** What has passed in it, by job id. The latest has not committed yet, and will with the next claim. */
  passings: Map<string, Passing[]>;
}

/** Plans a locked lane from one reading of the clock, and calls its due jobs in order. */
export async function runPass(pass: Pass): Promise<Passed> {
  const { dispatcher, lock, journal } = pass;
  const now = dispatcher.clock.now();
  const share = await shareOf(pass, now);
  // Before the states are read, since a receipt may make a slot owed.
  const guarded = share.jobs.filter((job) => job.guardPath);
  if (guarded.length > 0) await (await import('./settle.ts')).settleCalls(pass, guarded);
  const [states, rules] = [await readStates(lock.sql, now), await currentRules(pass)];

  const planned: { job: Job; state: JobState; start: Progress; decision: Decision }[] = [];
  for (const job of share.jobs) {
    let state = states.get(job.id) ?? NEW_JOB;
    const start = startFrom(job, state, rules, share.takenOverAt(job, state) ?? now);
    // A new start commits before any call of the lane. Else a crash would start the job anew, past this slot.
    if (start.cursor !== state.cursor) {
      journal.defer(await cursorMoveOf(pass, job, state, withMissed(start, job, state, rules, now), rules));
      state = {
        ...state,
        cursor: start.cursor,
        gap: undefined,
        owed: start.owedSlot ? undefined : state.owed,
      };
    }
    planned.push({ job, state, start, decision: decide(job, state, rules, now) });
  }
  await warnOfClock(pass, planned);
  await warnOfUnknownYear(pass, planned, rules);

  const { inTurn, stop, entries } = dispatcher;
  const passed: Passed = {
    now,
    rules,
    hasMore: false,
    awaited: new Set(),
    reportedBefore: entries.length,
    passings: new Map(),
  };
  for (const { job, state, decision } of planned) {
    if (stop.aborted) break;
    // What a job with `after` waits for has not been read yet.
    if (
      decision.kind === 'run' ||
      (job.after.length > 0 && (decision.kind !== 'idle' || decision.skips.length > 0))
    ) {
      // The last call's record must not wait with us for a turn.
      if (inTurn.activeCount >= inTurn.concurrency) await journal.commit();
      await inTurn(() => lookAgain(pass, job, state, passed));
    } else {
      await leaveUncalled(pass, job, state, decision, passed);
    }
  }
  return passed;
}

/** Earlier calls took time, in which the job may have been paused, have become too late, or got what it waited for. */
async function lookAgain(pass: Pass, job: Job, before: JobState, passed: Passed): Promise<void> {
  const { dispatcher, lock, settings } = pass;
  const { clock, stop } = dispatcher;
  // Loaded before the claim: a broken install must not use up a slot.
  const caller = await dispatcher.loadCaller(settings);
  // The cursor is left alone, since another host may be on and take the slot.
  if (stop.aborted || hasBeenSwitchedOff(pass, job)) return;

  const rules = await currentRules(pass);
  passed.rules = rules;
  const state = withPassings(
    await withUpstream(lock.sql, settings, job, before, passed.now),
    passed.passings,
  );
  const decision = decide(job, state, rules, passed.now, clock.now());
  if (decision.kind !== 'run') return leaveUncalled(pass, job, state, decision, passed);

  const { slot, owed } = decision;
  const move = await cursorMoveOf(pass, job, state, decision, rules);
  const mayRetry = async () => !skipCauseOfSlot(job, slot.due, await currentRules(pass), clock.now());
  const called = await callJob(pass, caller, {
    job,
    run: { trigger: 'schedule', slot },
    rules,
    owed,
    move,
    mayRetry,
  });
  if (called?.record.outcome === 'PASS') passed.passings.set(job.id, [slot]);
  if (called && called.ending.kind !== 'owed' && decision.hasMore) passed.hasMore = true;
}

async function leaveUncalled(
  pass: Pass,
  job: Job,
  state: JobState,
  decision: Decision,
  passed: Passed,
): Promise<void> {
  if (decision.kind === 'wait') for (const { name } of decision.awaited) passed.awaited.add(name);
  else if (decision.hasMore) passed.hasMore = true;
  if (decision.cursor === state.cursor && !decision.owedSlot) return;
  pass.journal.defer(await cursorMoveOf(pass, job, state, decision, passed.rules));
}
