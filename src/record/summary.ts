/** A job's latest times, and its counts since the store began. Pruning the history changes none of them. */
import { SECOND } from '../time/duration.ts';
import { CLOCK_TOLERANCE } from './cursor.ts';
import { isUnstarted, type Reason } from './reasons.ts';
import { dueOf, durationOf, type Run, type RunResult, type RunWithResult, type SentPeriods } from './run.ts';

export interface Summary {
  /** The run that last got a result. */
  latest?: { runId: string; reason: Reason; finishedAt?: number | undefined; duration: number | null };
  /** When a run last passed. */
  passedAt?: number | undefined;
  /** When the latest of the runs that passed was due. It covers the runs that were due before. */
  passedDue?: number | undefined;
  /** When a call last reached a handler. */
  answeredAt?: number | undefined;
  /** When an unbroken row of `maintenance` skips began. */
  maintenanceSince?: number | undefined;
  /** The ID of the receipts under which a guard last got a call of the job. */
  receiptsId?: string | undefined;
  periods?: SentPeriods | undefined;
  totals: Totals;
}

export interface Totals {
  /** By `OUTCOME reason`. */
  records: Record<string, number>;
  /** A histogram of the calls' durations, with one count for each of `DURATION_BOUNDS`. */
  calls: number[];
  callsMs: number;
}

/** In seconds. Stored counts go by position, so these never change. */
export const DURATION_BOUNDS = [0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, Infinity];

export const EMPTY_SUMMARY: Summary = {
  totals: { records: {}, calls: DURATION_BOUNDS.map(() => 0), callsMs: 0 },
};

/** The summary once a run has got a new result. */
export function summaryWith(before: Summary, run: RunWithResult, now: number): Summary {
  const { runId, result } = run;
  const { outcome, reason, finishedAt } = result;
  const isRepeat = before.latest?.runId === runId && before.latest.reason === reason;
  const summary: Summary = {
    ...before,
    latest: { runId, reason, finishedAt, duration: durationOf(result) },
    totals: isRepeat ? before.totals : counted(before.totals, result),
  };
  if (reason === 'maintenance') summary.maintenanceSince ??= now;
  if (outcome !== 'SKIP') summary.maintenanceSince = undefined;
  if (result.attempt !== undefined && !isUnstarted(result))
    summary.answeredAt = finishedAt ?? result.startedAt;
  // A run with parameters of its own did only a part of the job's work.
  if (outcome === 'PASS' && !run.params) {
    summary.passedAt = finishedAt;
    summary.passedDue = Math.max(coveredBefore(before, now), dueOf(run));
  }
  return summary;
}

/** The job's periods once a run has been claimed or has ended. */
export function periodsWith(before: SentPeriods | undefined, run: Run): SentPeriods | undefined {
  const { slot, period, state, claim } = run;
  if (!slot || !period) return before;
  // Only a tick's period is sure to be the job's latest.
  const known = before?.nextStart ?? (claim?.trigger === 'schedule' ? period.start : undefined);
  return {
    sentUntil: Math.max(before?.sentUntil ?? 0, period.end),
    nextStart: state === 'passed' && known !== undefined ? Math.max(known, period.end) : known,
  };
}

/** Runs that were due before this are covered by a PASS. One made under a clock that had leapt ahead covers none. */
export function coveredBefore({ passedDue = 0 }: Summary, now: number): number {
  return passedDue <= now + CLOCK_TOLERANCE ? passedDue : 0;
}

function counted({ records, calls, callsMs }: Totals, result: RunResult): Totals {
  const key = `${result.outcome} ${result.reason}`;
  const duration = result.attempt === undefined ? null : durationOf(result);
  const bucket = duration === null ? -1 : DURATION_BOUNDS.findIndex((bound) => duration <= bound * SECOND);
  return {
    records: { ...records, [key]: (records[key] ?? 0) + 1 },
    calls: calls.map((count, index) => (index === bucket ? count + 1 : count)),
    callsMs: callsMs + (duration ?? 0),
  };
}
