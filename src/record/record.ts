import type { Mode } from '../calendar/open-day.ts';
import { isUnstarted, type Outcome, type Reason, type SkipCause } from './reasons.ts';
import type { Slot } from './slot.ts';

export type Trigger = 'schedule' | 'manual' | 'backfill';

/** What became of a slot, of a run of slots, or of a manual run. `json.ts` has the shape that users see. */
export interface StoredRecord {
  runId: string;
  /** The job's identity in the store. */
  jobId: string;
  jobName: string;
  jobType: string;
  lane: string;
  host: string;
  trigger: Trigger;
  /** The slot, or the last of several. A manual run has none. */
  slot: Slot | null;
  /** How many slots it stands for. */
  count: number | null;
  /** The own instant of the first of them, for a misfire or for several. */
  firstAt: number | null;
  startedAt: number | null;
  finishedAt: number | null;
  outcome: Outcome;
  reason: Reason;
  attempts: number;
  httpStatus: number | null;
  error: string | null;
  errorCode: string | null;
  requestId: string | null;
  /** Set when the outcome is from the guard's receipt, and not from the handler's reply. */
  settledBy?: 'receipt' | undefined;
  /** Set when `backfill --again` called a slot that may have run before. */
  isRerun?: true | undefined;
  // The rest is how the job and the rules stood, which `explain` needs after the manifest has changed.
  schedule: string;
  timezone: string;
  mode: Mode;
  country: string;
  shouldRun: boolean;
  /** Set when projected holidays had a say in it. */
  projected?: true | undefined;
  /** Why it was skipped, in words. */
  cause: string | null;
}

/** A skip has no start. It is finished when it is decided. */
export function asSkipped(record: StoredRecord, { reason, cause }: SkipCause): StoredRecord {
  const times = { startedAt: null, finishedAt: record.startedAt };
  return { ...record, ...times, outcome: 'SKIP', reason, cause, attempts: 0, error: null };
}

export function durationOf({ startedAt, finishedAt }: StoredRecord): number | null {
  return startedAt === null || finishedAt === null ? null : Math.max(0, finishedAt - startedAt);
}

/** Whether it proves that no handler ran for it. */
export function isUndelivered(record: StoredRecord): boolean {
  return !record.isRerun && record.reason !== 'merged' && (isUnstarted(record) || record.attempts === 0);
}
