/** When a channel that has not taken a message is tried again. Unless a rule here holds it back, each tick tries. */
import { ExpectedError } from '../errors/expected.ts';
import type { Backoff } from '../record/alerts.ts';
import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';

/** The receiver answered, and not with a 2xx. */
export class RefusedError extends ExpectedError {
  /** What its `Retry-After` asks for. */
  readonly retryAt: number | undefined;

  constructor(message: string, retryAt: number | undefined) {
    super(message);
    this.retryAt = retryAt;
  }
}

/** The request left, and no answer came. The receiver may well have shown the message. */
export class UnansweredError extends ExpectedError {}

const LONGEST_WAIT = DAY;
/** After each try that got no answer. From then on it is the next full hour. */
const WAITS = [MINUTE, 5 * MINUTE, 15 * MINUTE];

/** `subject` is the message's. It stays the same until the message has other news. */
export function backoffAfter(
  error: unknown,
  before: Backoff | undefined,
  subject: string,
  now: number,
): Backoff | undefined {
  if (error instanceof RefusedError && error.retryAt)
    return { until: Math.min(error.retryAt, now + LONGEST_WAIT) };
  if (!(error instanceof UnansweredError)) return undefined;
  const tries = before?.unanswered?.subject === subject ? before.unanswered.tries : 0;
  const until = Math.min(floorTo(now, MINUTE) + (WAITS[tries] ?? HOUR), floorTo(now, HOUR) + HOUR);
  return { until, unanswered: { subject, tries: tries + 1 } };
}

/** A receiver that gave no answer still gets news at once. A wait that was set under a wrong clock holds nothing up. */
export function holdsBack(backoff: Backoff | undefined, subject: string, now: number): boolean {
  if (!backoff || now >= backoff.until || backoff.until > now + LONGEST_WAIT + HOUR) return false;
  return !backoff.unanswered || backoff.unanswered.subject === subject;
}
