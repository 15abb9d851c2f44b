import type { Interval } from '../calendar/blackout.ts';
import { MINUTE } from '../time/duration.ts';
import type { Reason } from './reasons.ts';
import type { StoredRecord } from './record.ts';
import type { Slot } from './slot.ts';

/** Every slot that was due up to `at` has been judged, under this schedule and zone. */
export interface Cursor extends CursorDetails {
  at: number;
  schedule: string;
  timezone: string;
  enabled: boolean;
}

/** What only some cursors have. */
export interface CursorDetails {
  /** Where slots move: the own instant up to which they have been judged. No edit of a calendar changes it. */
  upTo?: number | undefined;
  /** A new job's slots up to this own instant had moved to before its start, and are not its own while they stay there. */
  earlyUpTo?: number | undefined;
  /** Where it stood when the clock went back. If the clock was wrong then, it goes on from there. */
  resume?: Cursor | undefined;
}

/** A claimed slot that is to be sent again. */
export interface Owed {
  slot: Slot;
  /** The record so far, which the next try continues. */
  record: StoredRecord;
  /** Set when the API had the request, and asked for it again no sooner than this. */
  notBefore: number | null;
}

/** A tick judged slots long after they were due: after an outage, or under a clock that had leapt ahead. */
export interface Gap {
  /** The cursor before that. */
  from: Cursor;
  judgedAt: number;
}

/** A run that passed: its slot's two times, or for a manual run, null and its start. */
export interface Passing {
  at: number | null;
  due: number;
}

export function passingOf({ slot, startedAt }: StoredRecord): Passing {
  return slot ?? { at: null, due: startedAt ?? 0 };
}

/** What is known of the jobs that one waits for. */
export interface Upstream {
  /** By job id. */
  passings: Map<string, Passing[]>;
  /** When it was read. Slots that are due later are still to come. */
  upTo: number;
}

/** All that the planner needs to know of a job's past. */
export interface JobState {
  cursor: Cursor | undefined;
  /** The own instants of its claims from the cursor on, in order. */
  claimed: number[];
  owed: Owed | undefined;
  /** A gap that the clock has come back into, so that it was no outage. */
  gap?: Gap | undefined;
  /** When `dispatch hold` kept ticks out. */
  holds: Interval[];
  /** For a job with `after`. */
  upstream?: Upstream | undefined;
}

export const NEW_JOB: JobState = { cursor: undefined, claimed: [], owed: undefined, holds: [] };

/** Slots that the policy would have run, and that were not delivered and no longer will be. */
export interface Missed {
  /** The latest of them. */
  slot: Slot;
  count: number;
  /** The own instant of the first. */
  firstAt: number;
}

/** The same, with the record that stands for them. */
export interface MissedRecord extends Missed {
  jobId: string;
  runId: string;
  reason: Reason;
  cause: string | null;
}

export function missedAs({ jobId, runId, reason, cause, error }: StoredRecord, missed: Missed): MissedRecord {
  return { ...missed, jobId, runId, reason, cause: cause ?? error };
}

export function missedAlone(slot: Slot): Missed {
  return { slot, count: 1, firstAt: slot.at };
}

/** Hosts' clocks differ a little. One that is further off than this is wrong. */
export const CLOCK_TOLERANCE = 2 * MINUTE;
