import { SECOND } from '../time/duration.ts';

/** The wait that a `Retry-After` header asks for, in seconds or until a date. */
export function parseRetryAfter(header: string, now: number): number | undefined {
  if (/^\d+$/.test(header)) return Math.min(Number(header), 2 ** 31) * SECOND;
  // Date.parse finds a date in almost any text, and reads HTTP's oldest form, which names no zone, as local time.
  if (!/^[a-z]{3,9},? .+ \d\d:\d\d:\d\d /i.test(header)) return undefined;
  const until = Date.parse(/\d\d:\d\d \d{4}$/.test(header) ? `${header} GMT` : header);
  return Number.isNaN(until) ? undefined : Math.max(0, until - now);
}
