import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY } from '../time/duration.ts';
import { isDate, parseDate, parseEnd, parseInstant } from '../time/moment.ts';
import { addDays, formatInstant, startOfDate } from '../time/zone.ts';

/** Either two dates, both included and read in each job's own zone, or two times with offsets. */
export interface Blackout {
  start: string;
  end: string;
  note: string | null;
}

/** From `from` up to, and not including, `until`. */
export interface Interval {
  from: number;
  until: number;
}

interface TypedBlackout {
  start: string;
  end?: string | null | undefined;
  note?: string | null | undefined;
}

export function parseBlackout({ start, end, note = null }: TypedBlackout, zone: string): Blackout {
  const from = parseInstant(start, zone);
  const until = end == null ? from + DAY : parseEnd(end, zone);
  if (until <= from) {
    throw new InputError(`expected an end after the start ${quote(start)}, found ${quote(end ?? '')}`);
  }
  return isDate(start) && isDate(end ?? start)
    ? { start: parseDate(start), end: parseDate(end ?? start), note }
    : { start: formatInstant(from, zone), end: formatInstant(until, zone), note };
}

/** `START` or `START..END`. */
export function parseRange(text: string, zone: string): Blackout {
  const [start = '', end, ...rest] = text.split('..');
  if (rest.length > 0) throw new InputError(`expected START or START..END, found ${quote(text)}`);
  return parseBlackout({ start, end }, zone);
}

export function formatRange({ start, end }: Blackout): string {
  return start === end ? start : `${start}..${end}`;
}

export function intervalOf({ start, end }: Blackout, zone: string): Interval {
  return isDate(start)
    ? { from: startOfDate(start, zone), until: startOfDate(addDays(end, 1), zone) }
    : { from: Date.parse(start), until: Date.parse(end) };
}

export function covers({ from, until }: Interval, instant: number): boolean {
  return from <= instant && instant < until;
}
