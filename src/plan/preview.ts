/** What the coming ticks will do, found by asking the planner at each time that one would. */

import type { Job } from '../manifest/manifest.ts';
import type { Cursor, JobState, Owed } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { DAY, floorTo, MINUTE, SECOND } from '../time/duration.ts';
import { cursorAt, cursorPast, judgedUpTo, startFrom } from './cursor.ts';
import { decide, decideFrom, type Verdict } from './decide.ts';
import { firstDueAfter, lastDueBy, slotOf, slotsFrom } from './due.ts';
import { endOfSkipCause, type Rules, skipCauseOfSlot } from './rules.ts';

export type Forecast = Exclude<Verdict, { kind: 'idle' }>;

/** Far enough to see a leap day. */
const LOOK_AHEAD = 5 * 366 * DAY;

/** The unfinished slot, if it may still be called, and then every slot that is due after `now`. */
export function* forecast(job: Job, state: JobState, rules: Rules, now: number): Generator<Forecast> {
  const unfinished = findCallable(job, state, rules, now);
  if (unfinished) yield unfinished;
  yield* forecastAfter(job, judgedState(job, state, rules, now), rules, now);
}

/** The next slot that will be called. It jumps over each obstacle, so a long pause costs one step. */
export function nextRun(job: Job, state: JobState, rules: Rules, now: number): Slot | undefined {
  const unfinished = findCallable(job, state, rules, now);
  if (unfinished) return unfinished.slot;
  const judged = judgedState(job, state, rules, now);
  for (let after = now; after < now + LOOK_AHEAD; ) {
    const verdict = firstOf(
      forecastAfter(job, judged, rules, after),
      (each) => each.kind !== 'skip' || each.reason !== 'merged',
    );
    if (verdict?.kind !== 'skip') return verdict?.slot;
    after = endOfSkipCause(job, verdict.slot.due, verdict, rules) - 1;
  }
  return undefined;
}

/** An owed slot, or a due one that no tick has reached, which is not too late when the next tick comes. */
export function findUnfinished(job: Job, state: JobState, rules: Rules, now: number): Forecast | undefined {
  if (!state.cursor) return undefined;
  // On a clock that is a little behind, an owed slot lies ahead, and ticks wait for it.
  const { owed, cursor } = state;
  const isAhead = owed && owed.slot.due > now && startFrom(job, state, rules, now).cursor === cursor;
  const from = isAhead ? owed.slot.due : now;
  const nextPass = Math.min(tickAfter(from), firstDueAfter(job, from, rules)?.due ?? Infinity);
  const decision = decide(job, state, rules, nextPass);
  const isUnfinished = (decision.kind === 'run' || decision.kind === 'wait') && decision.slot.due <= from;
  return isUnfinished ? decision : undefined;
}

/** What a tick that comes on time does with the slot of this own instant. Nothing, if it has been judged. */
export function forecastSlot(
  job: Job,
  at: number,
  state: JobState,
  rules: Rules,
  now: number,
): Forecast | undefined {
  const verdicts = forecastAfter(
    job,
    judgedState(job, state, rules, now),
    rules,
    slotOf(job, at, rules).due - 1,
  );
  const verdict = firstOf(verdicts, ({ slot }) => slot.at >= at);
  return verdict?.slot.at === at ? verdict : undefined;
}

/** The unfinished slot, unless it is owed and will wait in vain. */
function findCallable(job: Job, state: JobState, rules: Rules, now: number): Forecast | undefined {
  const unfinished = findUnfinished(job, state, rules, now);
  const { owed } = state;
  if (unfinished?.kind !== 'wait' || unfinished.slot.at !== owed?.slot.at) return unfinished;
  for (let after = now; after <= owed.slot.due + job.maxLateness; ) {
    const verdict = findUnfinished(job, state, rules, after);
    if (verdict?.slot.at !== owed.slot.at) break;
    if (verdict.kind === 'run') return unfinished;
    const tick = tickAfter(after);
    after = Math.max(tick, endOfWait(job, owed, rules, tick) - 1);
  }
  return undefined;
}

function endOfWait(job: Job, { slot, notBefore }: Owed, rules: Rules, moment: number): number {
  const cause = skipCauseOfSlot(job, slot.due, rules, moment);
  return cause ? endOfSkipCause(job, moment, cause, rules) : (notBefore ?? moment);
}

/** Cron starts a tick at second 1, by when a slot of the minute before has missed a window of one minute. */
function tickAfter(instant: number): number {
  return floorTo(instant - SECOND, MINUTE) + MINUTE + SECOND;
}

/** The state once the next tick has seen what happened to the job, and has finished what is unfinished. */
function judgedState(job: Job, state: JobState, rules: Rules, now: number): JobState {
  return { ...state, cursor: state.cursor && startFrom(job, state, rules, now).cursor, owed: undefined };
}

function* forecastAfter(job: Job, state: JobState, rules: Rules, after: number): Generator<Forecast> {
  const fresh = cursorAt(job, after, rules);
  const upTo = Math.max(fresh.earlyUpTo ?? judgedUpTo(fresh), state.cursor ? judgedUpTo(state.cursor) : 0);
  let cursor: Cursor = { ...fresh, upTo, earlyUpTo: undefined };
  for (const { at, due } of slotsFrom(job, upTo, rules)) {
    if (at <= judgedUpTo(cursor)) continue;
    const decision = decideFrom({ cursor, skips: [] }, { job, state, rules, now: due, moment: due });
    const skipped = decision.skips.map(
      ({ last, reason, cause }): Forecast => ({ kind: 'skip', slot: last, reason, cause }),
    );
    const verdicts = decision.kind === 'run' || decision.kind === 'wait' ? [...skipped, decision] : skipped;
    yield* verdicts.sort((a, b) => a.slot.at - b.slot.at);
    cursor =
      decision.kind === 'wait'
        ? cursorPast(job, cursor, lastDueBy(job, due, rules) ?? { at, due })
        : decision.cursor;
  }
}

function firstOf<T>(values: Iterable<T>, isWanted: (value: T) => boolean): T | undefined {
  for (const value of values) if (isWanted(value)) return value;
  return undefined;
}
