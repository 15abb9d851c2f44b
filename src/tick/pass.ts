/** One lane, once: for each job in order, read its state, decide, and call it if the decision is to run. */

import type { Job } from '../config/manifest.ts';
import { type Progress, startFrom } from '../plan/cursor.ts';
import { type Decision, decide, withMissed } from '../plan/decide.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { readStates } from '../store/tables/cursors.ts';
import { callJob } from './call-job.ts';
import { cursorMoveOf } from './cursor-move.ts';
import { currentRules, type Pass } from './lane.ts';
import { shareOf } from './share.ts';
import { warnOfClock, warnOfUnknownYear } from './warnings.ts';

/** Plans a locked lane from one reading of the clock, and calls its due jobs in order. */
export async function runPass(pass: Pass): Promise<{ now: number; rules: Rules }> {
  const { dispatcher, lock, journal } = pass;
  // First, since a receipt may make a slot owed.
  if (pass.settings.jobs.some((job) => job.guardPath)) await (await import('./settle.ts')).settleLane(pass);
  const now = dispatcher.clock.now();
  const share = await shareOf(pass, now);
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

  const { inTurn, stop } = dispatcher;
  for (const { job, state, decision } of planned) {
    if (stop.aborted) break;
    if (decision.kind === 'run') {
      // The last call's record must not wait with us for a turn.
      if (inTurn.activeCount >= inTurn.concurrency) await journal.commit();
      await inTurn(() => runJob(pass, job, state, now));
    } else if (decision.cursor !== state.cursor || decision.owedSlot) {
      journal.defer(await cursorMoveOf(pass, job, state, decision, rules));
    }
  }
  return { now, rules };
}

async function runJob(pass: Pass, job: Job, state: JobState, now: number): Promise<void> {
  const { dispatcher, journal, settings } = pass;
  const { clock, stop } = dispatcher;
  // Loaded before the claim: a broken install must not use up a slot.
  const caller = await dispatcher.loadCaller(settings);
  if (stop.aborted) return;

  // A second look: earlier calls took time, in which the job may have been paused or have become too late.
  const rules = await currentRules(pass);
  const decision = decide(job, state, rules, now, clock.now());
  const move = await cursorMoveOf(pass, job, state, decision, rules);
  if (decision.kind !== 'run') return journal.defer(move);

  const { slot, owed } = decision;
  const mayRetry = async () => !skipCauseOfSlot(job, slot.due, await currentRules(pass), clock.now());
  await callJob(pass, caller, { job, run: { trigger: 'schedule', slot }, rules, owed, move, mayRetry });
}
