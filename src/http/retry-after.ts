import { DateTime } from 'luxon';
import { SECOND } from '../time/duration.ts';

/** The wait that a `Retry-After` header asks for, in seconds or until a date. */
export function parseRetryAfter(header: string, now: number): number | undefined {
  if (/^\d+$/.test(header)) return Math.min(Number(header), 2 ** 31) * SECOND;
  // The second form is not HTTP's, but it is what PHP's `date('r')` writes.
  const until = [DateTime.fromHTTP(header), DateTime.fromRFC2822(header)].find(({ isValid }) => isValid);
  return until && Math.max(0, until.toMillis() - now);
}
