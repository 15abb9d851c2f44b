import type { StoredRecord } from './record.ts';
import type { Slot } from './slot.ts';

/** Every slot up to `at` has been judged, under this schedule and zone. */
export interface Cursor {
  at: number;
  schedule: string;
  timezone: string;
  enabled: boolean;
}

/** A claimed slot that is to be sent again. */
export interface Owed {
  slot: Slot;
  /** The record so far, which the next try continues. */
  record: StoredRecord;
  /** Set when the API had the request, and asked for it again no sooner than this. */
  notBefore: number | null;
}

/** All that the planner needs to know of a job's past. */
export interface JobState {
  cursor: Cursor | undefined;
  /** Claimed slots that may lie after the cursor, as they do when the clock has been set back. */
  claimed: number[];
  owed: Owed | undefined;
}

export const NEW_JOB: JobState = { cursor: undefined, claimed: [], owed: undefined };
