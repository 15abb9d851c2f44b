/** What the coming ticks will do, found by asking `decide` at each time that one would. */

import type { Job } from '../config/manifest.ts';
import type { JobState } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { slotAt } from '../record/slot.ts';
import { nextSlot } from '../schedule/slots.ts';
import { DAY, floorTo, MINUTE } from '../time/duration.ts';
import { cursorAt } from './cursor.ts';
import { decide, type Verdict } from './decide.ts';
import { endOfSkipCause, type Rules, skipCauseOfSlot } from './rules.ts';

export type Forecast = Exclude<Verdict, { kind: 'idle' }>;

/** Far enough to see a leap day. */
const LOOK_AHEAD = 5 * 366 * DAY;

/** The slot that the next tick will find unfinished, if there is one, and then every slot after `now`. */
export function* forecast(job: Job, state: JobState, rules: Rules, now: number): Generator<Forecast> {
  const unfinished = findUnfinished(job, state, rules, now);
  if (unfinished) yield unfinished;
  for (let at = nextSlot(job, now); at !== undefined; at = nextSlot(job, at)) {
    const verdict = forecastSlot(job, at, state, rules);
    if (verdict) yield verdict;
  }
}

/** The next slot that will be called. It jumps over each obstacle, so a long pause costs one step. */
export function nextRun(job: Job, state: JobState, rules: Rules, now: number): Slot | undefined {
  let after = now;
  let rest = forecast(job, state, rules, now);
  for (let { value } = rest.next(); value && after < now + LOOK_AHEAD; { value } = rest.next()) {
    if (value.kind === 'run') return value.slot;
    if (value.kind === 'wait') continue;
    after = endOfSkipCause(job, value.slot.due, value, rules) - 1;
    if (after < now + LOOK_AHEAD) rest = forecast(job, { ...state, cursor: undefined }, rules, after);
  }
  return undefined;
}

/** An owed slot, or a due one that no tick has reached, which is not too late when the next tick comes. */
export function findUnfinished(job: Job, state: JobState, rules: Rules, now: number): Forecast | undefined {
  if (!state.cursor) return undefined;
  const nextTick = floorTo(now, MINUTE) + MINUTE;
  const decision = decide(job, state, rules, nextSlot(job, now, nextTick) ?? nextTick);
  const isUnfinished = (decision.kind === 'run' || decision.kind === 'wait') && decision.slot.due <= now;
  return isUnfinished ? decision : undefined;
}

/** What a tick that comes on time does with a slot. Nothing, if it was claimed under a clock that ran ahead. */
export function forecastSlot(
  job: Job,
  at: number,
  { claimed }: JobState,
  rules: Rules,
): Forecast | undefined {
  const decision = decide(job, { cursor: cursorAt(job, at - 1), claimed, owed: undefined }, rules, at);
  if (decision.kind !== 'idle') return decision;
  // A tick passes a disabled job by without a record, so the rules are asked for the words.
  const cause = decision.cursor.enabled ? undefined : skipCauseOfSlot(job, at, rules);
  return cause && { kind: 'skip', slot: slotAt(at), ...cause };
}
