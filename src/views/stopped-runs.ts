/** What a pause or a blackout costs: the rare runs that it will skip, and afterwards the slots that it has skipped. */
import type { Interval } from '../calendar/blackout.ts';
import { backfillCommand, type Range } from '../plan/backfill.ts';
import { caughtUp, forecast } from '../plan/preview.ts';
import type { Situation } from '../plan/situation.ts';
import { firstSlotOf } from '../record/span.ts';
import { cadenceOf, isRare } from '../schedule/cadence.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readUncalledSince } from '../store/tables/timeline.ts';
import { formatInstant } from '../time/zone.ts';

export interface TakenRun {
  job_name: string;
  due_at: string;
}

const MOST_PER_JOB = 12;

/** For a pause with no end, that is each rare job's next run. */
export function rareRunsTaken(situations: Situation[], { from, until }: Interval): TakenRun[] {
  const taken: { job: Situation['job']; due: number }[] = [];
  for (const situation of situations.filter(({ job }) => job.enabled && isRare(job))) {
    let left = until === Infinity ? 1 : MOST_PER_JOB;
    for (const coming of forecast(situation)) {
      const { due } = coming.slot;
      if (due >= until || left === 0) break;
      if (due < from || coming.kind !== 'skip') continue;
      if (coming.reason === 'disabled' || coming.reason === 'destructive-disabled') break;
      if (!coming.isWanted) continue;
      taken.push({ job: situation.job, due });
      left--;
    }
  }
  return taken
    .sort((a, b) => a.due - b.due)
    .map(({ job, due }) => ({ job_name: job.name, due_at: formatInstant(due, job.timezone) }));
}

/** A command for each job that has wanted slots which were not called since an instant. Jobs with a cadence come first. */
export async function backfillCommandsSince(queries: Queries, situations: Situation[], since: number) {
  const stored = await readUncalledSince(queries, since);
  const hasCadence = ({ job }: Situation) => Number(cadenceOf(job.schedule) !== undefined);
  return situations
    .toSorted((a, b) => hasCadence(b) - hasCadence(a))
    .flatMap((situation) => {
      // No tick may have reached the last of them yet.
      const ranges: Range[] = caughtUp(situation)
        .state.runs.filter(
          ({ isWanted, result, slot }) => isWanted && result?.reason === 'paused' && slot.due >= since,
        )
        .filter(({ state }) => state === 'skipped' || state === 'missed')
        .map((run) => ({ from: Math.max(since, firstSlotOf(run).due), to: run.slot.due }));
      const known = stored.get(situation.job.id);
      if (known) ranges.push({ ...known, from: Math.max(since, known.from) });
      if (ranges.length === 0) return [];
      const from = Math.min(...ranges.map((range) => range.from));
      return backfillCommand(situation.job, { from, to: Math.max(...ranges.map(({ to }) => to)) });
    });
}
