/** The planner: what is due for one job. The tick, `--dry-run`, `next` and `explain` all ask here. */
import type { Job } from '../config/manifest.ts';
import type { StoredRecord } from '../record/record.ts';
import type { Timetable } from '../schedule/slots.ts';
import { previousSlot } from '../schedule/slots.ts';
import { floorTo, formatDuration, SECOND } from '../time/duration.ts';
import { type Cursor, type Start, startFrom } from './cursor.ts';
import { type Rules, type SkipCause, skipCauseOfSlot } from './rules.ts';
import { earlierSkips } from './skips.ts';

/** What the store knows of a job. */
export interface JobState {
  cursor: Cursor | undefined;
  /** Claimed slots that may lie after the cursor, as they do when the clock has been set back. */
  claimed: number[];
  /** A slot that provably has not run yet, with its record so far. */
  owed: { slot: number; stored: StoredRecord } | undefined;
}

/** Consecutive slots that are not run for one reason. */
export interface Skip extends SkipCause {
  first: number;
  last: number;
  count: number;
  /** The job's, or the one that it had before an edit. */
  timetable: Timetable;
}

export interface Plan extends Start {
  /** The slot to call, and the record that it continues if it is owed. */
  run: { slot: number; owed: StoredRecord | undefined } | undefined;
}

export const NEW_JOB: JobState = { cursor: undefined, claimed: [], owed: undefined };

/** `now` settles which slots are due. `moment` is when the call would be made, which may be later. */
export function planJob(job: Job, state: JobState, rules: Rules, now: number, moment = now): Plan {
  const start = startFrom(job, state, rules, now);
  const { cursor } = start;
  if (!cursor.enabled) return { ...start, run: undefined };

  const latest = previousSlot(job, now, cursor.at);
  if (latest === undefined) {
    const { owed } = state;
    const isPayable =
      owed && cursor === state.cursor && owed.slot <= now && !judgeSlot(job, owed.slot, rules, moment);
    return { ...start, run: isPayable ? { slot: owed.slot, owed: owed.stored } : undefined };
  }

  const isClaimed = state.claimed.includes(latest);
  const stop = isClaimed ? undefined : judgeSlot(job, latest, rules, moment);
  return {
    ...start,
    cursor: { ...cursor, at: latest },
    skips: [...start.skips, ...earlierSkips(job, { after: cursor.at, latest, stop }, state.claimed, rules)],
    run: isClaimed || stop ? undefined : { slot: latest, owed: undefined },
  };
}

/** Why a job's latest slot would not be called at `moment`, if it would not. */
function judgeSlot(job: Job, slot: number, rules: Rules, moment: number): SkipCause | undefined {
  return skipCauseOfSlot(job, slot, rules, moment) ?? checkLateness(job, slot, moment);
}

/** In whole seconds, so that a slot is not lost to the few milliseconds that a process takes to start. */
function checkLateness({ maxLateness }: Job, slot: number, moment: number): SkipCause | undefined {
  if (floorTo(moment - slot, SECOND) <= maxLateness) return undefined;
  return { reason: 'misfire', cause: `found more than ${formatDuration(maxLateness)} late` };
}
