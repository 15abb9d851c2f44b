/** Reads the runs on which a period depends, and asks the planner for it. */
import { periodEndOf, periodOf } from '../plan/period.ts';
import type { Situation } from '../plan/situation.ts';
import type { RunOfSlot, RunPeriod } from '../record/run.ts';
import { isMadeUnder, timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findFirstWanted, findLastPassed, readMovedBefore, readWantedBefore } from '../store/tables/runs.ts';
import { withRuns } from './read-state.ts';

/** The situation has the runs as they are about to be written, those of slots that no tick has reached included. */
export async function withPeriod(queries: Queries, situation: Situation, run: RunOfSlot): Promise<RunOfSlot> {
  return run.period ? run : { ...run, period: periodOf(await withNeighbours(queries, situation, run), run) };
}

/**
 * Gives a job's foreseen calls their periods, in order, as if each passed. Without a store, the job is taken to be new.
 * A slot that is wanted and not called keeps its period for a backfill, so it is passed in too.
 */
export function foreseePeriods(queries: Queries | undefined, situation: Situation) {
  let known: Situation | undefined;
  return async (run: RunOfSlot, isCalled = true): Promise<RunPeriod | undefined> => {
    const around = known ?? (queries ? await withNeighbours(queries, situation, run) : situation);
    const period = periodOf(around, run);
    const start = isCalled ? period?.end : period?.start;
    const runs = [{ ...run, period, isWanted: true }];
    known = { ...situation, state: { cursor: undefined, runs, periods: { nextStart: start } } };
    return period;
  };
}

async function withNeighbours(queries: Queries, situation: Situation, run: RunOfSlot): Promise<Situation> {
  const stored = await (situation.job.everySlot ? readWantedAround : readLastPassed)(queries, situation, run);
  // The situation's version of a run outranks the stored one.
  return withRuns({ ...situation, state: { ...situation.state, runs: stored } }, situation.state.runs);
}

async function readWantedAround(queries: Queries, { job, state }: Situation, run: RunOfSlot) {
  const end = periodEndOf(run.slot);
  const before = await readWantedBefore(queries, job.id, run.slot.at);
  // A new offset can move slots back into a period that was sent, and they then hide its run.
  const beforeEnd = end < run.slot.at ? await readWantedBefore(queries, job.id, end + 1) : [];
  const isLatest = end >= (state.periods?.sentUntil ?? 0);
  const next = isLatest ? undefined : await findFirstWanted(queries, job.id, run.slot.at + 1);
  const followsEdit = before.length < 2 || before.some((each) => !isMadeUnder(each, timetableOf(run)));
  const moved = followsEdit ? await readMovedBefore(queries, job.id, end) : [];
  return [...before, ...beforeEnd, ...moved, ...(next ? [next] : [])];
}

async function readLastPassed(queries: Queries, { job, state }: Situation, run: RunOfSlot) {
  if ((state.periods?.nextStart ?? Infinity) < periodEndOf(run.slot)) return [];
  const found =
    (await findLastPassed(queries, job.id, run.slot.at)) ?? (await findFirstWanted(queries, job.id));
  return found ? [found] : [];
}
