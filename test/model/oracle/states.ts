/** Whether the state of each slot tells the truth, once ticks have come to rest. */
import { DAY, HOUR, isWithinHours, sharePeriod, slotAt } from '../schedule.ts';
import { awaitedBy } from './slots.ts';

/** For each state: whether what happened bears it out. */
const STATES = {
  running: () => false,
  passed: ({ started }) => started.some(({ handler }) => handler === 'passed'),
  failed: ({ started }) => started.some(({ handler }) => handler !== 'passed'),
  unknown: (slot, job) =>
    wasRestored(slot, job) ||
    predatesJob(slot, job) ||
    (isInDoubt(slot, job) && (!hasReceipt(slot, job) || waitsToAskAgain(slot, job))),
  pending: (slot, job) =>
    neverRan(slot) && job.enabled && (isInTime(slot, job) || job.now < job.log.clockWrongUntil),
  missed: (slot, job) => neverRan(slot) && !slot.isSurelyClosed && !blamesPassedSlot(slot, job),
  skipped: (slot, job) => neverRan(slot) && (slot.before?.state === 'skipped' || hadReason(slot, job)),
};

/** For each reason not to run a slot: whether it held. */
const SKIPS = {
  holiday: ({ mayBeClosed }) => mayBeClosed,
  weekend: ({ mayBeClosed }) => mayBeClosed,
  'off-day': ({ mayBeClosed }) => mayBeClosed,
  'off-hours': ({ mayBeClosed }) => mayBeClosed,
  paused: ({ due }, { log, key }) => log.pausesOf(key).some(({ from, until }) => from <= due && due <= until),
  disabled: (_, { versions }) => versions.some(({ enabled }) => !enabled),
  // An edit of the calendar may have moved the pending slot that serves it.
  merged: ({ due }, { ordered }) =>
    ordered.some(({ reason, readings }) => reason !== 'merged' && readings.some((each) => each.due === due)),
  superseded: (slot, job) => job.ordered.some((other) => other.isWanted && maySharePeriod(slot, other)),
  upstream: (slot, job) => job.upstream && (job.isChainUnclear || awaitedBy(slot, job)?.isClosed),
};

/** These can end a slot as missed while its window is open. */
const STOPS = ['maintenance', 'paused', 'disabled'];

export function* checkSlot(slot, job) {
  const { state, reason, records, readings, before } = slot;
  if (!readings.some(({ due }) => due === slot.due)) return yield 'no manifest had a slot due then';
  if (slot.due > job.log.latestClock() && !job.move) yield 'a slot was recorded before it was due';
  if (before && before.due !== slot.due && !job.move) yield 'a recorded slot has moved';
  if (new Set(records.map(({ run_id }) => run_id)).size > 1) yield 'a slot has two runs';
  if (!STATES[state](slot, job)) yield `a slot is ${state} (${reason}), which is not true`;
  if (['pending', 'missed'].includes(state) && couldRunNow(slot, job))
    yield `a slot could run, and is ${state}`;
  yield* checkAttempts(slot);
}

/** No attempt is ever replaced, so a failure stays in the history after its cure. */
function* checkAttempts({ records, calls, state }) {
  const attempts = records.filter(({ started_at }) => started_at !== null);
  const made = calls.filter(({ isForgotten }) => !isForgotten);
  const heard = made.filter(({ isHeard, handler, process }) => isHeard && handler && isUntroubled(process));
  if (attempts.length < made.filter(({ process }) => isUntroubled(process)).length)
    yield 'an attempt has vanished from the history';
  for (const [handler, reason] of Object.entries({ passed: 'ok', failed: 'api-error' })) {
    const recorded = attempts.filter((record) => record.reason === reason);
    if (recorded.length < heard.filter((call) => call.handler === handler).length)
      yield `the reply of a handler that ${handler} is not in the history`;
  }
  const last = made.at(-1);
  if (heard.includes(last) && attempts.length === made.length && state !== last.handler)
    yield `a slot is ${state}, though its last handler ${last.handler}`;
}

/** After a backfill from an instant on, with nothing in its way. It stops at a call that does not pass. */
export function* checkRepaired(job, from, calls) {
  const hasStopped = calls.some((call) => call.job === job.key && call.handler !== 'passed');
  if (hasStopped || job.isPaused || !job.enabled || !isWithinHours(job, job.now)) return;
  for (const slot of job.ordered) {
    const isLeft = slot.isWanted && ['missed', 'skipped'].includes(slot.state);
    const isInRange = from <= slot.due && slot.due <= job.now && !slotAt(job, slot.at).isClosed;
    if (isLeft && isInRange && isReleased(slot, job)) yield 'a backfill left a slot that never ran';
  }
}

/** The store cannot know of a request that it was made to forget, or of one that started after it was given up. */
function neverRan({ started }) {
  return started.every((call) => call.isForgotten || call.isLate || !call.process.isAloneInLanes);
}

/** A run that was tried and then skipped keeps the reason of its attempt, so any reason will do. */
function hadReason(slot, job) {
  const [{ started_at, settled_by }] = slot.records;
  const wasTried = started_at !== null || settled_by !== null;
  return Object.entries(SKIPS).some(
    ([reason, held]) => (wasTried || reason === slot.reason) && held(slot, job),
  );
}

/** An instant can be a slot of two schedules, each with its own cadence. */
function maySharePeriod(a, b) {
  return a.readings.some((reading) => b.readings.some((other) => sharePeriod(reading, other)));
}

function blamesPassedSlot(slot, job) {
  if (slot.reason !== 'upstream' || job.isChainUnclear || slot.before?.state === 'missed') return false;
  // It may have waited for a later slot, which another lane then skipped for its own `after`.
  if (job.upstream.ordered.findLast(({ due }) => due <= slot.due)?.reason === 'upstream') return false;
  const { state, records } = awaitedBy(slot, job) ?? {};
  return state === 'passed' && !records[0].settled_by && Date.parse(records[0].finished_at) < slot.due;
}

function isUntroubled({ isKilled, storeFaults, isAloneInLanes }) {
  return !isKilled && storeFaults.length === 0 && isAloneInLanes;
}

/** A process that died after its claim sent nothing, and may have sent it for all that the store knows. */
function isInDoubt({ calls, due }, { log }) {
  const wasCutOff = (process) => !isUntroubled(process) && process.endedAt >= due;
  return calls.some(({ isHeard, handler }) => !isHeard || !handler) || log.processes.some(wasCutOff);
}

/** Nobody knows whether it ran, and a backfill that starts no handler does not change that. */
function predatesJob({ at, started, records }, { log, key }) {
  const isByBackfill = records.every(({ trigger }) => trigger === 'backfill');
  return at < log.enabledSince(key) && started.length === 0 && isByBackfill;
}

export function wasRestored({ due, records }, { log }) {
  return (
    records.some(({ reason }) => reason === 'restored') && log.restores.some(({ until }) => due <= until)
  );
}

function hasReceipt({ due, started }, { log, now, isGuarded, enabled }) {
  const isKept =
    Math.max(log.receiptsForgottenAt, log.clockWrongUntil, now - DAY + HOUR) < due - log.mostBehind;
  return isGuarded && enabled && isKept && !started.some(({ handler }) => handler === 'abandoned');
}

/** After a run's first hour, the time between two questions is a twentieth of its age beyond that hour. */
function waitsToAskAgain({ due, calls }, { log, now }) {
  // The key of a slot whose request never left is not known here.
  const mayBeOwn = (key) =>
    calls.length > 0 ? key === calls[0].key : log.calls.every((call) => call.key !== key);
  const gap = (now - due - HOUR) / 20;
  return gap > 0 && [...log.askedInVainAt].some(([key, at]) => now - at < gap && mayBeOwn(key));
}

function isInTime(slot, { now, window, runsAll, ordered }) {
  const isOvertaken = ordered.some(({ isWanted, due }) => isWanted && slot.due < due && due <= now);
  return now - slot.due <= window && (runsAll || !isOvertaken);
}

/** Whether nothing stands in the way of a call. */
function couldRunNow(slot, job) {
  const { log, now, ordered } = job;
  const isDue = slot.due <= now && slot.due > Math.max(log.enabledSince(job.key), log.clockWrongUntil);
  // A manifest that has since been edited may have given it up.
  const isGivenUp = slot.state === 'missed' && (job.isChainUnclear || slot.before?.state === 'missed');
  if (!isDue || !isInTime(slot, job) || isGivenUp || STOPS.includes(slot.reason)) return false;
  const waitsInVain = (other) => job.upstream && ['failed', 'missed'].includes(awaitedBy(other, job)?.state);
  const holdsUp = (other) => other.due < slot.due && other.state === 'pending' && !waitsInVain(other);
  const isItsTurn = job.runsAll ? !ordered.some(holdsUp) : slot.due === ordered.at(-1).due;
  return isItsTurn && isReleased(slot, job) && !slot.mayBeClosed && !job.isPaused && isWithinHours(job, now);
}

function isReleased(slot, job) {
  return !job.upstream || (!job.upstream.wasDisabled && awaitedBy(slot, job)?.state === 'passed');
}
