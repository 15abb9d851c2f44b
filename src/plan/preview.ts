/** What the coming ticks will do, found by asking the planner. */
import { nextTimeOfDay } from '../calendar/hours.ts';
import type { Cursor } from '../record/cursor.ts';
import type { SkipCause } from '../record/reasons.ts';
import { awaitsCall, type RunOfSlot } from '../record/run.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { slotsOf } from '../record/span.ts';
import { END_OF_TIME, slotsAfter } from '../schedule/slots.ts';
import { DAY, floorTo, MINUTE, SECOND } from '../time/duration.ts';
import { admit } from './admit.ts';
import { decide } from './decide.ts';
import { firstDueAfter } from './due.ts';
import { type Evaluated, evaluate } from './evaluate.ts';
import { lateUpTo } from './lapse.ts';
import { type NextCall, nextCall } from './next-call.ts';
import { controlEdges, pauseAt, skipCauseOfLateCall } from './rules.ts';
import { pendingRun } from './runs.ts';
import type { Situation, Stamp } from './situation.ts';
import { spanOfOne } from './spans.ts';
import { cursorFrom, startOf } from './start.ts';
import { findUnmet } from './upstream.ts';

/** What becomes of one slot. `run` is set for a slot that is due already, and `isKept` for one of an earlier schedule. */
export type Forecast = { slot: Slot; run?: RunOfSlot; isKept?: boolean | undefined } & (
  | { kind: 'call' }
  | { kind: 'wait'; cause: string }
  | ({ kind: 'skip'; isWanted?: boolean } & SkipCause)
);

/** Far enough to see a leap day. */
const LOOK_AHEAD = 5 * 366 * DAY;

let previewedRuns = 0;

/** For runs that are never stored. */
export function previewStamp(at: number): Stamp {
  return { host: '', at, newId: () => `preview-${previewedRuns++}` };
}

/** The run that a slot would get. */
export function foreseenRun({ job, rules, now }: Situation, slot: Slot): RunOfSlot {
  return pendingRun(spanOfOne(job, slot), rules, previewStamp(now));
}

/** The situation once every slot that is due has its run, and before any is called or given up. */
export function caughtUp(situation: Situation, stamp = previewStamp(situation.now)): Situation {
  const { job, state, rules, now } = situation;
  // No tick has read the job yet, so it has no slots.
  const start = state.cursor && startOf(situation);
  if (!start?.cursor.isEnabled) {
    const cursor = { ...cursorFrom(job, now + 1, rules), isEnabled: !start };
    return { ...situation, state: { ...state, cursor } };
  }
  const { cursor, runs } = admit(situation, start, stamp);
  const inOrder = [...state.runs, ...runs].sort((a, b) => a.slot.at - b.slot.at);
  return { ...situation, state: { ...state, cursor, runs: inOrder } };
}

/** The due slot that the next tick is to call, if it will be called in time, and then each slot that is due later. */
export function* forecast(situation: Situation): Generator<Forecast> {
  const unfinished = findUnfinished(situation);
  if (unfinished && willBeInTime(situation, unfinished)) yield unfinished;
  const later = caughtUp(situation);
  for (const span of comingSpans(later, END_OF_TIME)) {
    if (span.count === 1) yield forecastOf(later, span, span.first);
    else
      for (const at of slotsAfter(span.job, span.first.at - 1, span.last.at))
        yield forecastOf(later, span, slotAt(at));
  }
}

/** What a tick that comes on time does with one slot that lies ahead. */
export function forecastSlot(situation: Situation, slot: Slot): Forecast | undefined {
  const later = caughtUp(situation);
  for (const span of comingSpans(later, slot.due)) {
    if (span.first.at <= slot.at && slot.at <= span.last.at) return forecastOf(later, span, slot);
  }
  return undefined;
}

/** The next slot that will be called. It takes a step for each day, however many slots there are. */
export function nextRun(situation: Situation): Slot | undefined {
  const { job, rules, now } = situation;
  const unfinished = findUnfinished(situation);
  if (unfinished && willBeInTime(situation, unfinished)) return unfinished.slot;
  for (const { first, skip } of comingSpans(caughtUp(situation), now + LOOK_AHEAD)) {
    if (!skip) return first;
    const isSwitchedOff = skip.reason === 'disabled' || skip.reason === 'destructive-disabled';
    if (isSwitchedOff || pauseAt(job, first.due, rules)?.until === null) return undefined;
  }
  return undefined;
}

/** A slot that is due, and that the next tick will call or wait for. */
export function findUnfinished(situation: Situation): Exclude<NextCall, { kind: 'idle' }> | undefined {
  const { job, state, rules, now } = situation;
  if (!state.cursor) return undefined;
  const nextRound = Math.min(tickAfter(now), firstDueAfter(job, now, rules)?.due ?? Infinity);
  const { runs } = decide({ ...situation, now: nextRound }, previewStamp(nextRound));
  // On a clock that is a little behind, a stored run lies ahead, and ticks wait for it.
  const stored = new Set(state.runs.map(({ runId }) => runId));
  const waiting = runs.filter(
    (run) => awaitsCall(run) && (stored.has(run.runId) || !slotsOf(run, 0, now).next().done),
  );
  const next = nextCall(
    { ...situation, now: Math.max(now, waiting[0]?.slot.due ?? now) },
    waiting,
    nextRound,
  );
  return next.kind === 'idle' ? undefined : next;
}

/** What a tick that comes on time does with the slots that are due later. */
function* comingSpans(situation: Situation, dueBy: number): Generator<Evaluated> {
  for (const span of evaluate(situation, situation.state.cursor as Cursor, dueBy))
    if (!span.hasRun) yield span;
}

function forecastOf(situation: Situation, { skip, isKept, isWanted }: Evaluated, slot: Slot): Forecast {
  if (skip) return { kind: 'skip', slot, isKept, isWanted, ...skip };
  const unmet = findUnmet(situation, slot);
  if (!unmet) return { kind: 'call', slot, isKept };
  const { cause, due = 0 } = unmet;
  if (slot.due <= lateUpTo(situation.job, due))
    return { kind: 'skip', slot, isKept, reason: 'upstream', cause };
  // A slot that is still ahead is taken to pass.
  return due <= situation.now ? { kind: 'wait', slot, isKept, cause } : { kind: 'call', slot, isKept };
}

/** False for a slot that a pause, a blackout, the hours or `Retry-After` hold up until it is too late. */
function willBeInTime({ job, rules, now }: Situation, { run, slot }: Forecast): boolean {
  const overtakenAt = job.runsAll
    ? Infinity
    : (firstDueAfter(job, Math.max(now, slot.due), rules)?.due ?? Infinity);
  const earliest = Math.max(now, run?.retryAt ?? now);
  if (earliest === now && !skipCauseOfLateCall(job, rules, now)) return true;
  const moments = [
    earliest,
    ...(job.hours ? [nextTimeOfDay(job.hours.from, earliest, job.timezone)] : []),
    ...controlEdges(job, rules).filter((edge) => edge > earliest && edge < Infinity),
  ];
  return moments
    .map((moment) => tickAfter(Math.max(now, moment - 1)))
    .some(
      (tick) =>
        tick < overtakenAt && slot.due > lateUpTo(job, tick) && !skipCauseOfLateCall(job, rules, tick),
    );
}

/** Cron starts a tick at second 1, by when a slot of the minute before has missed a window of one minute. */
function tickAfter(instant: number): number {
  return floorTo(instant - SECOND, MINUTE) + MINUTE + SECOND;
}
