/** Calls past slots, oldest first, under the same claims as the tick. */
import { findJob, type Job } from '../manifest/manifest.ts';
import type { Left } from '../plan/backfill.ts';
import { decide } from '../plan/decide.ts';
import { previewStamp } from '../plan/preview.ts';
import { type Rules, skipCauseOfBackfill } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import type { SkipCause } from '../record/reasons.ts';
import { hasResult, type RunWithResult } from '../record/run.ts';
import { describeRunning } from '../record/running.ts';
import type { Slot } from '../record/slot.ts';
import { includesSlot } from '../record/span.ts';
import type { Queries, Sql } from '../store/engine/sql.ts';
import { readRun } from '../store/tables/runs.ts';
import { callJob } from '../tick/call-job.ts';
import { type Dispatcher, stampOf } from '../tick/dispatcher.ts';
import { currentRules, hasBeenEdited, type Round, withLane } from '../tick/lane.ts';
import { recover } from '../tick/recover.ts';
import { mindingRestores } from '../tick/restore.ts';
import { SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { type Backfill, type BackfillSlots, chooseRun, type ReadSlot, readSlot, readSlots } from './slots.ts';

/** Why a backfill ended before its last slot. */
export interface Halt {
  reason: SkipCause['reason'] | 'removed' | 'failed' | 'skipped' | 'one-at-a-time' | 'lock-busy' | 'stopped';
  cause: string;
  /** Set when it is a call that did not pass. */
  wasCalled?: boolean;
}

export interface BackfillProgress extends BackfillSlots {
  job: Job;
  /** How many of the slots have been called or left. */
  done: number;
  left: (Left & { slot: Slot })[];
  halt?: Halt | undefined;
  /** The id of the `async` run that it started last, until that has ended. */
  awaited?: string | undefined;
  /** Its `async` runs as they ended, which a tick may have been the one to record. */
  ended: RunWithResult[];
  /** The due slot that it last left to a tick, and until when, by `performance.now()`. */
  gaveWay?: { at: number; until: number };
}

/** The next slot cannot be called yet. */
interface Wait {
  waitsFor: string;
}

export type OnPlanned = (progress: BackfillProgress, sql: Sql) => Promise<void>;

/** Taking the lane costs more than a quick call, so it is kept this long before ticks get their turn. */
const LANE_KEPT = 200;

/** Under `lock: lockfile`, those who wait only look now and then. */
const LOCKFILE_GAP = 100;

/** While an `async` run is going, the next slot waits, and the lane is free. */
const ASYNC_GAP = 1000;

/** If no tick has come by then, none is coming. */
const TICK_PATIENCE = 90 * SECOND;

const ONE_AT_A_TIME: Halt = {
  reason: 'one-at-a-time',
  cause: 'the destructive flag is manual, which allows one slot at a time',
};
const REMOVED: Halt = { reason: 'removed', cause: 'the job has left the manifest' };
const DISABLED: Halt = { reason: 'disabled', cause: 'the job has been disabled' };

/**
 * `onPlanned` gets the progress before the first call. It is kept up to date from then on. `onWaiting` hears what the
 * backfill is waiting for, whenever that changes.
 */
export function runBackfill(
  dispatcher: Dispatcher,
  backfill: Backfill,
  onPlanned: OnPlanned,
  onWaiting?: (what: string) => void,
): Promise<void> {
  const { store, clock, stop } = dispatcher;
  return mindingRestores(dispatcher, async () => {
    const rules = await dispatcher.rules(store.sql, dispatcher.settings(), clock.now());
    const progress = await planBackfill(store.sql, rules, backfill, clock.now());
    await onPlanned(progress, store.sql);

    let lastWait: string | undefined;
    while (progress.done < progress.slots.length && !progress.halt) {
      const work = (round: Round) => callSome(round, progress);
      const ending = stop.aborted
        ? undefined
        : await withLane(dispatcher, progress.job.lane, 'a backfill', work);
      if (ending === 'go-on') {
        if (rules.settings.site.lock === 'lockfile') await clock.sleep(LOCKFILE_GAP, stop);
      } else if (ending && 'waitsFor' in ending) {
        if (ending.waitsFor !== lastWait) onWaiting?.(ending.waitsFor);
        lastWait = ending.waitsFor;
        await clock.sleep(ASYNC_GAP, stop);
      } else {
        progress.halt = ending ?? haltWithoutLane(progress.job, stop);
      }
    }
  });
}

/** The progress before the first call. */
export async function planBackfill(
  queries: Queries,
  rules: Rules,
  backfill: Backfill,
  now: number,
): Promise<BackfillProgress> {
  const job = findJob(rules.settings, backfill.name);
  return { ...(await readSlots(queries, job, backfill, rules, now)), job, done: 0, left: [], ended: [] };
}

/** What keeps the next call from being made, after `made` of them. */
export function haltBefore(job: Job, rules: Rules, now: number, made: number): Halt | undefined {
  const isOneAtATime = job.destructive && rules.settings.env.destructive === 'manual';
  return skipCauseOfBackfill(job, rules, now) ?? (isOneAtATime && made > 0 ? ONE_AT_A_TIME : undefined);
}

/** A round follows one manifest, so an edit ends it, and the next round reads the job anew. */
async function callSome(round: Round, progress: BackfillProgress): Promise<Halt | Wait | 'go-on'> {
  const { dispatcher, journal, lock, settings, lane } = round;
  const { clock, stop } = dispatcher;
  const job = settings.jobs.find(({ id }) => id === progress.job.id);
  if (!job) return REMOVED;
  if (progress.job.enabled && !job.enabled) return DISABLED;
  progress.job = job;
  if (job.lane !== lane) return 'go-on';
  await recover(round, [job]);

  const until = performance.now() + LANE_KEPT;
  for (const slot of progress.slots.slice(progress.done)) {
    if (stop.aborted || hasBeenEdited(round)) break;
    // The next slot is decided from the job's row as the last call left it.
    await journal.commit();
    const rules = await currentRules(round);
    const now = clock.now();
    const read = await readSlot(lock.sql, job, slot, { ...progress, rules, now });
    const { situation, left } = read;
    const { running } = situation;
    if (running?.claim?.isAsync && (!left || progress.awaited)) return { waitsFor: describeRunning(running) };
    const failure = await findAsyncFailure(round, progress);
    if (failure) return failure;
    if (left) {
      progress.left.push({ ...left, slot });
      progress.done++;
    } else {
      const made = progress.done - progress.left.length;
      const obstacle = giveWayToTick(situation, progress) ?? haltBefore(job, rules, now, made);
      if (obstacle) return obstacle;
      const halt = await callSlot(round, progress, read, slot);
      if (!halt || halt.wasCalled) progress.done++;
      if (halt) return halt;
    }
    if (performance.now() > until) break;
  }
  return 'go-on';
}

/**
 * A tick looks once a minute, and would never find an `async` job free between two runs of a backfill. So a slot that a
 * tick has left pending goes first, unless the backfill is to call that one too.
 */
function giveWayToTick(situation: Situation, progress: BackfillProgress): Wait | undefined {
  const { job, state, now } = situation;
  const next = job.async && decide(situation, previewStamp(now)).next;
  if (next?.kind !== 'call') return undefined;
  const { at, due } = next.slot;
  const isOwn = !progress.params && progress.slots.some((slot) => slot.at === at);
  if (isOwn || !state.runs.some((run) => includesSlot(run, at))) return undefined;
  if (progress.gaveWay?.at !== at) progress.gaveWay = { at, until: performance.now() + TICK_PATIENCE };
  if (performance.now() > progress.gaveWay.until) return undefined;
  return { waitsFor: `A tick is to call the slot of ${formatInstant(due, job.timezone)} first` };
}

/** Undefined when the call passed, or has started under `async`. */
async function callSlot(
  round: Round,
  progress: BackfillProgress,
  read: ReadSlot,
  slot: Slot,
): Promise<Halt | undefined> {
  const { dispatcher, settings, lock } = round;
  const { job, stored, running } = read.situation;
  const { params } = progress;
  const chosen = await chooseRun(lock.sql, read, slot, params, stampOf(dispatcher));
  const ended =
    !running &&
    (await callJob(round, await dispatcher.loadCaller(settings), {
      job,
      run: chosen.run,
      trigger: 'backfill',
      isAgain: progress.again === 'one-slot' || progress.again === 'range',
      params,
      changeWith: (after) => ({ stored, changes: [...chosen.rest, { before: chosen.stored, after }] }),
      mayRetry: async () =>
        !hasBeenEdited(round) && !skipCauseOfBackfill(job, await currentRules(round), dispatcher.clock.now()),
    }));
  if (!ended) return { reason: 'already-running', cause: 'another process is calling or changing the job' };
  if (ended.claim) progress.awaited = ended.runId;
  return haltAfter(ended);
}

async function findAsyncFailure({ lock }: Round, progress: BackfillProgress): Promise<Halt | undefined> {
  const run = progress.awaited === undefined ? undefined : await readRun(lock.sql, progress.awaited);
  progress.awaited = undefined;
  if (!run || !hasResult(run)) return undefined;
  progress.ended.push(run);
  return haltAfter(run);
}

function haltAfter({ result: { outcome, reason } }: RunWithResult): Halt | undefined {
  if (outcome === 'PASS' || outcome === 'RUN') return undefined;
  return {
    reason: outcome === 'FAIL' ? 'failed' : 'skipped',
    cause: `a call ended ${outcome} ${reason}`,
    wasCalled: true,
  };
}

function haltWithoutLane({ lane }: Job, stop: AbortSignal): Halt {
  return stop.aborted
    ? { reason: 'stopped', cause: 'it got a signal to stop' }
    : { reason: 'lock-busy', cause: `lane ${lane} stayed busy` };
}
