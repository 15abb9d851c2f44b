/** How often, and for how long, a run that is in doubt is asked about. */
import type { Job } from '../manifest/manifest.ts';
import { lateUpTo } from '../plan/lapse.ts';
import { awaitsCall, dueOf, type Run } from '../record/run.ts';
import { DAY, HOUR } from '../time/duration.ts';
import type { AwaitingRun } from './settlement.ts';

const AT_EACH_TICK_FOR = HOUR;

/** From then on, the time between two questions grows by this share of the time that passes. */
const GAP_GROWTH = 1 / 20;

/** A guard keeps a receipt for so long. */
const ASKED_FOR = 7 * DAY;

export function isTimeToAsk(job: Job, run: AwaitingRun, now: number): boolean {
  const { askedAt } = run.receipt;
  if (askedAt === undefined || isUrgent(job, run, now)) return true;
  // Either way round, so that a time that was noted under a wrong clock holds nothing up.
  return Math.abs(now - askedAt) >= (ageOf(run, now) - AT_EACH_TICK_FOR) * GAP_GROWTH;
}

/** The run after a question that changed nothing. Undefined when there is nothing to note. */
export function afterAsking(job: Job, run: AwaitingRun, now: number): Run | undefined {
  if (isUrgent(job, run, now)) return undefined;
  return { ...run, receipt: ageOf(run, now) > ASKED_FOR ? undefined : { ...run.receipt, askedAt: now } };
}

/** Whether a tick would send it again, were its receipt `none`. */
export function mayBeResent(job: Job, run: AwaitingRun, now: number): boolean {
  const isInDoubt = run.state === 'unknown' && !run.result.settledBy;
  return isInDoubt && run.receipt.stateBefore === 'pending' && dueOf(run) > lateUpTo(job, now);
}

function isUrgent(job: Job, run: AwaitingRun, now: number): boolean {
  if (run.claim || awaitsCall(run)) return true;
  return mayBeResent(job, run, now) || ageOf(run, now) < AT_EACH_TICK_FOR;
}

/** An `async` run has been in doubt only since its deadline. */
function ageOf({ receipt, result }: AwaitingRun, now: number): number {
  return now - Math.max(receipt.since, result.reason === 'timeout' ? (result.finishedAt ?? 0) : 0);
}
