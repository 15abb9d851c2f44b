import { yearOf } from '../calendar/holidays.ts';
import type { Job } from '../config/manifest.ts';
import { type Start, startFrom } from '../plan/cursor.ts';
import { type JobState, NEW_JOB, type Plan, planJob } from '../plan/decide.ts';
import { lacksCalendar, type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { writeClaim } from '../store/ledger.ts';
import { readStates } from '../store/tables/cursors.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { callAndRecord, claimFor } from './call-job.ts';
import { cursorMoveOf } from './cursor-move.ts';
import { currentRules, type Pass, reportEvent } from './lane.ts';

interface Planned {
  job: Job;
  state: JobState;
  start: Start;
  plan: Plan;
}

/** Plans a locked lane from one reading of the clock, and calls its due jobs in order. */
export async function runPass(pass: Pass): Promise<{ now: number; rules: Rules }> {
  const { dispatcher, lane, lock, journal, settings } = pass;
  const now = dispatcher.clock.now();
  const [states, rules] = [await readStates(lock.sql, now), await currentRules(pass)];
  const planned: Planned[] = [];
  for (const job of settings.jobs.filter((each) => each.lane === lane)) {
    let state = states.get(job.name) ?? NEW_JOB;
    const start = startFrom(job, state, rules, now);
    // A new start commits before any call of the lane. Else a crash would start the job anew, past this slot.
    if (start.cursor !== state.cursor) {
      journal.defer(await cursorMoveOf(pass, job, state, start, rules));
      state = { ...state, cursor: start.cursor, owed: undefined };
    }
    planned.push({ job, state, start, plan: planJob(job, state, rules, now) });
  }
  await warn(pass, planned, rules);

  for (const { job, state, plan } of planned) {
    if (dispatcher.stop.aborted) break;
    if (plan.run) {
      // The last call's record must not wait with us for a turn.
      if (dispatcher.calls.isFull()) await journal.commit();
      await dispatcher.calls.inTurn(() => runJob(pass, job, state, now));
    } else if (plan.cursor !== state.cursor) {
      journal.defer(await cursorMoveOf(pass, job, state, plan, rules));
    }
  }
  return { now, rules };
}

async function runJob(pass: Pass, job: Job, state: JobState, now: number): Promise<void> {
  const { dispatcher, lock, journal, settings } = pass;
  // Loaded before the claim: a broken install must not use up a slot.
  const caller = await dispatcher.loadCaller(settings);
  if (dispatcher.stop.aborted) return;

  // Earlier calls took time, in which the job may have been paused or have become too late.
  const rules = await currentRules(pass);
  const plan = planJob(job, state, rules, now, dispatcher.clock.now());
  const step = await cursorMoveOf(pass, job, state, plan, rules);
  if (!plan.run) return journal.defer(step);

  const { slot, owed } = plan.run;
  const claim = claimFor(pass, job, slot, rules, owed);
  lock.lost.throwIfAborted();
  // A crash before this commit leaves the slot due. After it, the slot is never sent by anyone else.
  if (!(await journal.commit(writeClaim(claim, step)))) return;
  const mayRetry = async () => !skipCauseOfSlot(job, slot, await currentRules(pass), dispatcher.clock.now());
  await callAndRecord(pass, caller, { job, claim, mayRetry });
}

async function warn(pass: Pass, planned: Planned[], rules: Rules): Promise<void> {
  const ahead = planned.flatMap(({ start }) => start.reset?.from ?? []);
  if (ahead.length > 0) {
    const where = formatInstant(Math.max(...ahead), pass.settings.site.timezone);
    const message = `${ahead.length} cursors stood ahead of the clock, up to ${where}, and were reset. Check the clock.`;
    await reportEvent(pass, 'cursor-reset', message);
  }
  for (const { job, plan } of planned) {
    const slot = plan.run?.slot ?? plan.skips.at(-1)?.last;
    const date = slot === undefined ? undefined : dateAt(slot, job.timezone);
    if (date && lacksCalendar(job, date, rules)) {
      const message = `No holiday data cover ${yearOf(date)}, so workday jobs follow when_unknown: ${pass.settings.calendar.whenUnknown}. Run \`dispatch calendar sync\`.`;
      return reportEvent(pass, 'calendar-unknown', message);
    }
  }
}
