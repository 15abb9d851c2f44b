import type { Job } from '../manifest/manifest.ts';
import { firstDueAfter, leadDueAt, slotsFrom } from '../plan/due.ts';
import type { Rules } from '../plan/rules.ts';
import type { Slot } from '../record/slot.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findRun } from '../store/tables/runs.ts';
import { addDays, formatInstant, startOfDate } from '../time/zone.ts';

export interface MovedSlot {
  job_name: string;
  scheduled_at: string;
  due_at: string;
}

/** The calls that move into, out of or within a month: as they were recorded, or else by today's calendar. */
export async function movesIn(
  queries: Queries,
  jobs: Job[],
  rules: Rules,
  month: string,
): Promise<MovedSlot[]> {
  const moves: MovedSlot[] = [];
  for (const job of jobs.filter(({ move, enabled }) => move && enabled)) {
    const shown = (instant: number) => formatInstant(instant, job.timezone);
    for (const planned of slotsAround(job, rules, month)) {
      const run = await findRun(queries, job.id, planned.at);
      const { at, due } = run?.slot.at === planned.at ? run.slot : planned;
      const isCall = run ? run.isWanted : leadDueAt(job, planned, rules).at === at;
      const move = { job_name: job.name, scheduled_at: shown(at), due_at: shown(due) };
      if (at !== due && isCall && (move.scheduled_at.startsWith(month) || move.due_at.startsWith(month)))
        moves.push(move);
    }
  }
  return moves;
}

function* slotsAround(job: Job, rules: Rules, month: string): Generator<Slot> {
  const from = startOfDate(`${month}-01`, job.timezone);
  const until = startOfDate(addDays(`${month}-01`, 31), job.timezone);
  for (const slot of slotsFrom(
    job,
    Math.min(from, firstDueAfter(job, from - 1, rules)?.at ?? from) - 1,
    rules,
  )) {
    if (Math.min(slot.at, slot.due) >= until) return;
    yield slot;
  }
}
