import { MINUTE } from '../time/duration.ts';
import type { Ack, RunOfSlot, SentPeriods } from './run.ts';
import type { Slot } from './slot.ts';

/** How far a job's schedule has been turned into runs. */
export interface Cursor {
  schedule: string;
  timezone: string;
  isEnabled: boolean;
  /** When the job was added or last enabled. */
  enabledAt: number;
  /** Set while it is disabled, unless it has never been enabled. */
  disabledAt?: number | undefined;
  /** When this schedule came into force. Its slots that are due earlier are not the job's. */
  startsAt: number;
  /** The own instant from which its slots were still ahead then. They stay the job's, wherever an edit moves them. */
  aheadFrom?: number | undefined;
  /** Each of the job's slots up to this own instant has a run. No edit of a calendar changes that. */
  upTo: number;
  /** What the clock showed when the cursor last moved. */
  movedAt: number;
  /**
   * Slots that are still to get a run, though the schedule does not give them from `startsAt` on. Without them an edit
   * would leave a day, week or month with no run, or a job that fires once would be lost in silence.
   */
  kept: KeptSlot[];
  /** Slots that were acknowledged before they had a run, by their own instants. */
  acks?: { slot: number; ack: Omit<Ack, 'reason'> }[] | undefined;
}

export interface KeptSlot {
  at: number;
  schedule: string;
  timezone: string;
}

/** All that the planner needs to know of a job's past. */
export interface JobState {
  cursor: Cursor | undefined;
  /** Its recent runs, and all that are not over, in the order of their slots. */
  runs: RunOfSlot[];
  periods?: SentPeriods | undefined;
  /** When an extra run of it last passed. It is read only for a job that another waits for. */
  extraPassAt?: number | undefined;
}

/** Whether a slot of the cursor's schedule is the job's, and not one from before that schedule came into force. */
export function isOwnSlot({ startsAt, aheadFrom = Infinity }: Cursor, { at, due }: Slot): boolean {
  return due >= startsAt || at >= aheadFrom;
}

export const NEW_JOB: JobState = { cursor: undefined, runs: [] };

/** Hosts' clocks differ a little. A clock that is further off than this is wrong. */
export const CLOCK_TOLERANCE = 2 * MINUTE;
