/** The slots of jobs around a month: as they were recorded, and from now on as the coming ticks will treat them. */
import type { Interval } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import { firstDueAfter, slotsFrom } from '../plan/due.ts';
import { caughtUp, forecast } from '../plan/preview.ts';
import type { Rules } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import { NEW_JOB } from '../record/cursor.ts';
import type { RunState } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { slotsOf } from '../record/span.ts';
import { firesAtMostDaily, LONGEST_PERIOD } from '../schedule/cadence.ts';
import { timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findRunBefore, readRunsOfSlots } from '../store/tables/runs.ts';
import { readSituation, withRuns } from '../tick/read-state.ts';
import { addDays, formatInstant, startOfDate } from '../time/zone.ts';

export interface MovedSlot {
  job_name: string;
  scheduled_at: string;
  due_at: string;
}

export interface MonthSlot extends MovedSlot {
  timezone: string;
  /** That of its run. A slot that is still ahead, or older than the store's records, has none. */
  state: RunState | null;
  /** Why it was not called, or will not be. */
  reason: string | null;
  /** False when it is closed, merged or superseded. */
  is_wanted: boolean;
}

type Found = Pick<MonthSlot, 'state' | 'reason' | 'is_wanted'> & { slot: Slot };

/** Further ahead than this, neither an edit of a schedule nor a stored run can change a slot. */
const REACH_OF_EDITS = 2 * LONGEST_PERIOD.month;

export function monthIn(month: string, zone: string): Interval {
  const next = addDays(`${month}-01`, 31).slice(0, 7);
  return { from: startOfDate(`${month}-01`, zone), until: startOfDate(`${next}-01`, zone) };
}

/** Those that lie in the month by their own instant or by their due time. */
export async function slotsOfMonth(
  queries: Queries,
  { job, rules, now }: Pick<Situation, 'job' | 'rules' | 'now'>,
  month: Interval,
): Promise<MonthSlot[]> {
  const reach = reachOfMoves(job, rules, month);
  const stored = await readRunsOfSlots(queries, job.id, reach.from, reach.until + LONGEST_PERIOD.month);
  const situation = withRuns(await readSituation(queries, rules, job, now), stored);
  const asIfNew = { job, rules, now: reach.from - 1, state: NEW_JOB };

  // An earlier schedule may have fired every second.
  const runs = caughtUp(situation).state.runs.filter((run) => firesAtMostDaily(timetableOf(run).schedule));
  const recorded = runs.flatMap((run) =>
    [...slotsOf(run, reach.from, reach.until)].map((slot): Found => {
      const reason = run.result?.outcome === 'SKIP' ? run.result.reason : null;
      return { slot, state: run.state, reason, is_wanted: run.isWanted };
    }),
  );
  const isBeforeRecords = recorded.length === 0 && !(await findRunBefore(queries, job.id, month.until));
  const unrecorded = isBeforeRecords ? plannedSlots(asIfNew, Math.min(now + 1, reach.until)) : [];
  const coming = plannedSlots(reach.from > now + REACH_OF_EDITS ? asIfNew : situation, reach.until);

  const isInMonth = (instant: number) => instant >= month.from && instant < month.until;
  return [...unrecorded, ...recorded, ...coming]
    .filter(({ slot }) => isInMonth(slot.at) || isInMonth(slot.due))
    .map(({ slot, ...fate }) => ({
      job_name: job.name,
      scheduled_at: formatInstant(slot.at, job.timezone),
      due_at: formatInstant(slot.due, job.timezone),
      timezone: job.timezone,
      ...fate,
    }));
}

/** The slots that fall due after the situation's time, and before `until`. */
function plannedSlots(situation: Situation, until: number): Found[] {
  const planned: Found[] = [];
  for (const coming of forecast(situation)) {
    const { slot } = coming;
    if (slot.due >= until) break;
    if (slot.due <= situation.now) continue;
    const skip = coming.kind === 'skip' ? coming : undefined;
    planned.push({ slot, state: null, reason: skip?.reason ?? null, is_wanted: skip?.isWanted ?? true });
  }
  return planned;
}

/** The month, and as much on either side as its slots move from or to. */
function reachOfMoves(job: Job, rules: Rules, month: Interval): Interval {
  const reach = { ...month };
  const start = Math.min(month.from, firstDueAfter(job, month.from - 1, rules)?.at ?? month.from);
  for (const { at, due } of slotsFrom(job, start - 1, rules)) {
    if (Math.min(at, due) >= month.until) break;
    reach.from = Math.min(reach.from, at, due);
    reach.until = Math.max(reach.until, at + 1, due + 1);
  }
  return reach;
}
