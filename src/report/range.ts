/** The range of a report. Its dates are read in each job's own zone. */
import type { Interval } from '../calendar/blackout.ts';
import { InputError, inField } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { parseLast, parseSince } from '../time/moment.ts';
import { formatInstant } from '../time/zone.ts';
import { monthIn } from '../views/month-slots.ts';

/** The most slots that are held in memory at once. */
export const MAX_SLOTS = 100_000;

export interface TypedRange {
  month?: string | undefined;
  from?: string | undefined;
  to?: string | undefined;
  /** What a message puts before those names: `--` for flags, and nothing for the API's fields. */
  prefix: '--' | '';
}

/** Both `from` and `to` are in the range, and a date is its whole day. */
export function parseRange({ month, from, to, prefix }: TypedRange, zone: string, now: number): Interval {
  const refuse = (name: string, message: string) =>
    new InputError(`${prefix}${name}: ${message}`, prefix + name);
  if (month !== undefined && (from ?? to) !== undefined) {
    throw refuse('month', `expected either a month, or ${prefix}from and ${prefix}to, found both`);
  }
  const shown = (instant: number) => formatInstant(instant, zone);
  if (month !== undefined) {
    const range = inField(`${prefix}month`, () => parseMonth(month, zone));
    if (range.from > now) throw refuse('month', `expected a month that has begun, found ${quote(month)}`);
    return range;
  }
  if (from === undefined) throw refuse('from', `expected a time, or ${prefix}month instead, such as 2027-01`);
  const start = inField(`${prefix}from`, () => parseSince(from, zone, now));
  const end = inField(`${prefix}to`, () => (to === undefined ? now : parseLast(to, zone, now)));
  if (to !== undefined && end < start) {
    throw refuse(
      'to',
      `expected a time that is not before ${prefix}from, ${shown(start)}, found ${quote(to)}`,
    );
  }
  if (start > now) throw refuse('from', `expected a time that has passed, found ${shown(start)}`);
  return { from: Math.max(0, start), until: end + 1 };
}

function parseMonth(text: string, zone: string): Interval {
  const [, year, month = ''] =
    /^(19[7-9]\d|2[01]\d\d)(?:[-/]|\. ?)(0?[1-9]|1[0-2])\.?$/.exec(text.trim()) ?? [];
  if (!year) throw new InputError(`expected a month such as 2027-01, found ${quote(text)}`);
  return monthIn(`${year}-${month.padStart(2, '0')}`, zone);
}

export function tooMany(subject: string, limit: number, fix: string): InputError {
  return new InputError(
    `No report was made: ${subject} over ${limit.toLocaleString('en')} slots in that range. Choose ${fix}.`,
  );
}
