/** Reads what a backfill decides from. */
import { InputError } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import { paramsToSend } from '../manifest/params.ts';
import {
  type Again,
  type Left,
  type Range,
  slotsToBackfill,
  whyLeft,
  whyLeftWithParams,
} from '../plan/backfill.ts';
import { type Chosen, chooseSlot } from '../plan/by-hand.ts';
import { caughtUp } from '../plan/preview.ts';
import type { Rules } from '../plan/rules.ts';
import type { Stamp } from '../plan/situation.ts';
import type { Params, Run } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import { countSlots, timetableOf } from '../schedule/slots.ts';
import type { Queries } from '../store/engine/sql.ts';
import { findRun, findRunBefore, readRun, readRunsOfSlots } from '../store/tables/runs.ts';
import { idOfRunForSlot, runForSlot } from '../tick/params-run.ts';
import { withPeriod } from '../tick/read-period.ts';
import { readSituation, type StoredSituation, withRuns, withUpstream } from '../tick/read-state.ts';
import { DAY } from '../time/duration.ts';

export interface Backfill extends Range {
  name: string;
  again: boolean | 'open';
  note: string | null;
  /** Values in place of the job's defaults. With them, each call is an extra run. */
  params?: Params | undefined;
}

export interface BackfillSlots {
  slots: Slot[];
  again: Again;
  params?: Params | undefined;
}

/** One slot as the store has it now. */
export interface ReadSlot {
  situation: StoredSituation;
  /** Why it is not called, if it is not. */
  left: Left | undefined;
  /** The extra run that was made for it with the same parameters, if there is one. */
  earlier?: Run | undefined;
}

const MAX_SLOTS = 10_000;

/** Further than a slot moves: an offset of 31 on one open day a week, and a long holiday. */
const MOVE_REACH = 366 * DAY;

export async function readSlots(
  queries: Queries,
  job: Job,
  backfill: Backfill,
  rules: Rules,
  now: number,
): Promise<BackfillSlots> {
  const { from, params } = backfill;
  paramsToSend(job, params);
  const to = Math.min(backfill.to, now);
  refuseTooMany(countSlots(job, from - 1, to));
  const around = firesAtMostDaily(job.schedule)
    ? { from: from - MOVE_REACH, to: to + MOVE_REACH }
    : { from, to };
  const runs = [
    await findRunBefore(queries, job.id, around.from),
    ...(await readRunsOfSlots(queries, job.id, around.from, around.to)),
    await findRun(queries, job.id, around.to),
  ];
  const situation = caughtUp(withRuns(await readSituation(queries, rules, job, now), runs));
  // An earlier schedule may have had far more slots.
  for (const { firstAt, slot, schedule, timezone } of situation.state.runs) {
    if (firstAt === undefined) continue;
    const timetable = timetableOf({ schedule, timezone });
    refuseTooMany(countSlots(timetable, Math.max(from, firstAt) - 1, Math.min(to, slot.at)));
  }
  const slots = slotsToBackfill(situation, backfill, around);
  refuseTooMany(slots.length);
  if (!backfill.again) return { slots, again: 'no', params };
  if (backfill.again === 'open') return { slots, again: 'open', params };
  return { slots, again: slots.length > 1 ? 'range' : 'one-slot', params };
}

export async function readSlot(
  queries: Queries,
  job: Job,
  slot: Slot,
  { again, params, rules, now }: Omit<BackfillSlots, 'slots'> & { rules: Rules; now: number },
): Promise<ReadSlot> {
  const recent = await readSituation(queries, rules, job, now);
  const withSlot = withRuns(recent, [await findRun(queries, job.id, slot.at)]);
  const situation = await withUpstream(queries, withSlot, Math.min(slot.at, slot.due));
  if (!params) return { situation, left: whyLeft(caughtUp(situation), slot, again) };
  const earlier = await readRun(queries, idOfRunForSlot(job, params, slot, rules));
  return { situation, earlier, left: whyLeftWithParams(caughtUp(situation), slot, again, earlier) };
}

/** The run that the backfill calls for a slot. */
export async function chooseRun(
  queries: Queries,
  { situation, earlier }: ReadSlot,
  slot: Slot,
  params: Params | undefined,
  stamp: Stamp,
): Promise<Chosen> {
  if (earlier) return { run: earlier, stored: earlier, rest: [] };
  const { current, ...chosen } = chooseSlot(situation, slot, stamp);
  const run = await withPeriod(queries, current, chosen.run);
  if (!params) return { ...chosen, run };
  return { run: runForSlot(situation.job, params, run, situation.rules, stamp), stored: undefined, rest: [] };
}

function refuseTooMany(count: number): void {
  if (count <= MAX_SLOTS) return;
  const message = `from: expected a range of at most ${MAX_SLOTS} slots, found ${count}; backfill it in parts`;
  throw new InputError(message, 'from');
}
