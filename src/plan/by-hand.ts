/** The run that `--job` or a backfill calls. It touches no other slot, and moves no cursor. */

import type { Job } from '../manifest/manifest.ts';
import type { Run, RunChange, RunOfSlot } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { includesSlot, takeSlot } from '../record/span.ts';
import { isRare } from '../schedule/cadence.ts';
import { lateUpTo } from './lapse.ts';
import { caughtUp } from './preview.ts';
import { extraRun, pendingRun } from './runs.ts';
import type { Situation, Stamp } from './situation.ts';
import { spanOfOne } from './spans.ts';
import { startOf } from './start.ts';

export interface Chosen<T extends Run = Run> {
  run: T;
  /** What the store has for it, which may be a span. */
  stored: Run | undefined;
  /** The changes that store the other slots of that span. */
  rest: RunChange[];
}

/** With the situation in which it was chosen. There each due slot has a run, which the chosen run's period depends on. */
export type Choice<T extends Run = Run> = Chosen<T> & { current: Situation };

/** For `--job`: the job's latest wanted slot that is due, unless that one is done with. Then it is an extra run. */
export function chooseForManualRun(situation: Situation, stamp: Stamp): Choice {
  const { job, state, rules, now } = situation;
  // A tick that read the job for the first time would give it this minute's slots.
  const cursor = state.cursor ?? startOf(situation).cursor;
  const current = caughtUp({ ...situation, state: { ...state, cursor } }, stamp);
  const [latest] = current.state.runs
    .filter(({ isWanted, slot }) => isWanted && slot.due <= now)
    .sort((a, b) => b.slot.due - a.slot.due);
  // A tick would still call a pending run, acknowledged or not.
  const isDone =
    latest?.state === 'passed' || (latest?.ack && !['pending', 'running'].includes(latest.state));
  if (!latest || isDone) return { run: extraRun(job, rules, stamp), stored: undefined, rest: [], current };
  return { ...chosenFrom(situation, latest, latest.slot, stamp), current };
}

/** A rare job's run is worth a question, unless a tick would make the same call. */
export function needsConfirmation(job: Job, { slot }: Run, now: number): boolean {
  return isRare(job) && (!slot || slot.due <= lateUpTo(job, now));
}

/** For a backfill. Of a slot that has no run, nobody knows whether it ran. */
export function chooseSlot(situation: Situation, slot: Slot, stamp: Stamp): Choice<RunOfSlot> {
  const current = caughtUp(situation, stamp);
  const known = current.state.runs.find((run) => includesSlot(run, slot.at));
  if (known) return { ...chosenFrom(situation, known, slot, stamp), current };
  const run = pendingRun(spanOfOne(situation.job, slot), situation.rules, stamp);
  return { run: { ...run, state: 'unknown' }, stored: undefined, rest: [], current };
}

function chosenFrom({ state }: Situation, span: RunOfSlot, slot: Slot, stamp: Stamp): Chosen<RunOfSlot> {
  const { taken, rest } = takeSlot(span, slot, stamp.newId);
  const run = { ...taken, isWanted: true };
  // No tick has reached these slots. The next one gives the others their runs.
  if (!state.runs.includes(span)) return { run, stored: undefined, rest: [] };
  return { run, stored: span, rest: rest.map((after) => ({ before: span, after })) };
}
