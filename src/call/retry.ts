import type { Job } from '../manifest/manifest.ts';
import { isUnstarted } from '../record/reasons.ts';
import { SECOND } from '../time/duration.ts';
import type { Result } from './result.ts';

/** What the attempts of one call come to. */
export interface Attempts {
  /** The last attempt's. */
  result: Result;
  count: number;
  /** Whether any of them may have run. */
  mayHaveRun: boolean;
  /** Set when the API asked for a retry after longer than a lane may wait. */
  againAfter?: number;
}

/** Makes one attempt. `count` starts at 1, and `mayHaveRun` says whether an earlier attempt may have run. */
export type Send = (count: number, mayHaveRun: boolean) => Promise<Result>;

const WAITS = [SECOND, 2 * SECOND];
const LATER_WAIT = 4 * SECOND;
/** For a `Retry-After`. The lane's other jobs wait too. */
const LONGEST_WAIT = 10 * SECOND;

/** For a call that was refused before its first request. */
export function notAttempted(result: Result): Attempts {
  return { result, count: 0, mayHaveRun: false };
}

/** `pause` waits before a retry, and says whether it should still be made. */
export async function withRetries(
  job: Job,
  send: Send,
  pause: (ms: number) => Promise<boolean>,
): Promise<Attempts> {
  let made: Attempts | undefined;
  for (let count = 1; ; count++) {
    const result = await send(count, made?.mayHaveRun ?? false);
    // The job's hours ended just before the request was to leave, so that was no attempt.
    if (result.reason === 'off-hours') return made ?? notAttempted(result);
    made = { result, count, mayHaveRun: made?.mayHaveRun || !isUnstarted(result) };
    if (count > job.retries || !isRetryable(job, result)) return made;
    const wait = Math.max(WAITS[count - 1] ?? LATER_WAIT, result.retryAfter ?? 0);
    if (wait > LONGEST_WAIT) return { ...made, againAfter: wait };
    if (!(await pause(wait))) return made;
  }
}

/** How long a call can take with all its retries. Only an idempotent job can time out more than once. */
export function longestCall({ timeout, retries, idempotent }: Job): number {
  return timeout + retries * (idempotent ? LONGEST_WAIT + timeout : LATER_WAIT);
}

function isRetryable({ idempotent }: Job, { outcome, reason, httpStatus = 0 }: Result): boolean {
  if (reason === 'unreachable') return true;
  const isTransient =
    reason === 'timeout' || reason === 'connection-lost' || httpStatus >= 500 || httpStatus === 429;
  return idempotent && outcome === 'FAIL' && isTransient;
}
