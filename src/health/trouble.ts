import { CLOCK_TOLERANCE, type MissedRecord } from '../record/job-state.ts';
import type { Ack } from '../store/tables/acks.ts';
import type { Streak } from '../store/tables/alerts.ts';
import type { JobResult } from '../store/tables/results.ts';

/** What stands against a job until it runs again. */
export interface Trouble {
  failing: Streak | undefined;
  lost: MissedRecord | undefined;
}

/** `missed` is the job's latest. */
export function troubleOf(
  result: JobResult | undefined,
  missed: MissedRecord | undefined,
  now: number,
): Trouble {
  return {
    failing: result?.failing ?? undefined,
    lost: missed && missed.slot.due > lastRunAt(result, now) ? missed : undefined,
  };
}

/** A run under a clock that had leapt ahead makes up for nothing that was missed since. */
export function lastRunAt(result: JobResult | undefined, now: number): number {
  return result?.ran && result.ran.at <= now + CLOCK_TOLERANCE ? result.ran.at : 0;
}

export function unacknowledged({ failing, lost }: Trouble, ack: Ack | undefined): Trouble {
  const isKnown =
    ack?.failure?.runId === failing?.last.runId && ack?.failure?.reason === failing?.last.reason;
  return {
    failing: isKnown ? undefined : failing,
    lost: ack?.missedRunId === lost?.runId ? undefined : lost,
  };
}
