/** What must be true of a slot once ticks have come to rest. Every check yields the promises that it finds broken. */
import { dueOf, latestSlot } from './jobs.ts';

/** The handler's end that each reason asserts. */
const ENDINGS = { ok: 'passed', 'api-error': 'failed', abandoned: 'abandoned' };

const OWED = ['unreachable', 'unguarded', 'already-running'];

/** `around` has the `job`, its `slots`, those of its `upstream`, the `log` and the time. */
export function* checkSlot(slot, around) {
  const reruns = new Set(slot.calls.map(({ tick }) => tick).filter(({ again }) => again));
  if (slot.runs.length > 1 + reruns.size && !around.job.isIdempotent) yield '1: a slot ran twice';
  if (slot.isMiscounted) yield '2: a record miscounts its slots';
  if (!slot.record) {
    if (slot.isOwing || slot.calls.length > 0) yield '2: a slot has no record';
    return;
  }
  yield* checkRecord(slot, around);
  if (slot.isLost && !slot.isInDoubt && !slot.isMissed)
    yield '6: a slot was lost, and is not noted as missed';
  if (around.job.move) yield* checkMove(slot, around);
  if (slot.isInDoubt && slot.hasReceipt && !waitsItsTurn(around)) yield '8: a receipt could have settled it';
  if (slot.isLost && canStillRun(slot, around)) yield '8: a slot could still run, and has not';
}

function* checkRecord(slot, { job, now, log, wasRestarted }) {
  const { at, records, record, reason, calls, runs } = slot;
  // A restart of the job makes final what a fast clock has recorded.
  if (records.length > 1 && at <= now && !(wasRestarted && log.mostAhead > 0))
    yield '2: a slot has two records';
  if (reason in ENDINGS && !runs.some(({ state }) => state === ENDINGS[reason]))
    yield `2: a record says ${reason}, and no handler ended so`;
  // Only a receipt can tell of a request that arrived after its record was written.
  const cameLate = ({ isLate, isGuarded, tick }) => isLate || (isGuarded && tick.hasLostLocks);
  const isKnownToHaveRun = runs.some((run) => !cameLate(run) || slot.hasReceipt);
  if (isKnownToHaveRun && !(reason in ENDINGS || slot.isInDoubt || slot.isRerun))
    yield `2: a slot ran, and its record says ${reason}`;
  if (reason === 'paused' && !slot.wasPausedSince) yield '2: a record names a pause that never was';

  const wasSeenThrough =
    calls.at(-1)?.state && isUntroubled(calls.at(-1).tick) && record.trigger === 'schedule';
  if (reason === 'interrupted' && wasSeenThrough && !job.isGuarded && !job.isIdempotent)
    yield '2: a call that ended is recorded as interrupted';
  const isInWindow = Date.parse(record.finished_at) - at <= job.window;
  if (job.runsAll && reason === 'misfire' && isInWindow && !wasRestarted)
    yield '2: a run-all job lost a slot within its window';
}

function* checkMove(slot, { job, slots, log }) {
  const { at, due, record, reason } = slot;
  if (record.slots > 1) return;
  if (!log.plans.some((plan) => dueOf(plan, job, at) === due)) yield '7: no calendar had a slot due then';
  if (['holiday', 'weekend'].includes(reason)) yield '7: a closed day cost a run';
  const isCalled = (each) => each.due === due && each.runs.some(({ isScheduled }) => isScheduled);
  if (isCalled(slot) && [...slots.values()].some((each) => each !== slot && isCalled(each)))
    yield '7: two calls were due together';
}

/** A job owes one slot at a time, so under `run-all` the next waits behind one that a fast clock has left owed. */
function waitsItsTurn({ job, slots, now }) {
  return job.runsAll && [...slots.values()].some(({ at, reason }) => at > now && OWED.includes(reason));
}

function canStillRun(slot, around) {
  const { at, due, reason, record, isInDoubt, isMissed } = slot;
  const { job, now, since, log } = around;
  const isItsTurn =
    at > since && at <= now && now - due <= job.window && (job.runsAll || at === latestSlot(job, now));
  const isSpent = isInDoubt || reason === 'maintenance' || record.trigger === 'backfill';
  // A clock that was ahead of this one may have found it too late.
  const wasHurried = isMissed && log.hasClockStepped;
  return isItsTurn && !job.move && !isSpent && !wasHurried && hasUpstreamPassed(slot, around);
}

/** After a backfill of these, oldest first, with nothing in its way. */
export function* checkMadeUp(range, around) {
  const { log, key, slots, now } = around;
  if (around.wasRestarted || log.ticks.some(({ again, job }) => again && job === key)) return;
  for (const slot of range.flatMap((at) => slots.get(at) ?? [])) {
    // It stops at a call that does not pass, such as one whose receipts have been lost.
    if (slot.record?.trigger === 'backfill' && slot.reason !== 'ok') return;
    const isUndelivered = ['misfire', 'paused', 'upstream', 'unreachable', 'maintenance'].includes(
      slot.reason,
    );
    const isFree = slot.isOwing && slot.due <= now && !slot.isClosed && !slot.hasManualRunSince;
    if (isUndelivered && isFree && hasUpstreamPassed(slot, around))
      yield '2: a backfill left a slot that never ran';
  }
}

function hasUpstreamPassed({ at }, { job, upstream }) {
  return (
    !job.after ||
    (!upstream.wasRestarted && upstream.slots.get(latestSlot(upstream.job, at))?.reason === 'ok')
  );
}

function isUntroubled({ isKilled, storeFaults, isAloneInLanes }) {
  return !isKilled && storeFaults.length === 0 && isAloneInLanes;
}
