/** The dates and times of an iCalendar file, as wall times: milliseconds that read as a clock on the wall does. */
import { Duration } from 'luxon';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { toWall } from '../time/zone.ts';

export interface Time {
  /** As it was written. */
  wall: number;
  kind: 'date' | 'local' | 'utc';
}

/** Those who type a file put in the dashes and colons of ISO 8601. */
const TIME = /^(\d{4})-?(\d\d)-?(\d\d)(?:T(\d\d):?(\d\d)(?::?(\d\d))?(Z)?)?$/i;

/** No zone with many people is further ahead of UTC, and none is more than 11 hours behind. */
const FURTHEST_AHEAD = 13 * HOUR;

export function parseTime(text: string, property: string): Time {
  const [, year, month, day, hour, minute = '00', second = '00', utc] = TIME.exec(text) ?? [];
  const iso = `${year}-${month}-${day}T${hour ?? '00'}:${minute}:${second}.000Z`;
  const wall = Date.parse(iso);
  if (Number.isNaN(wall) || new Date(wall).toISOString() !== iso) {
    throw new InputError(`expected a real date in ${property}, such as 20270326, found ${quote(text)}`);
  }
  if (hour === undefined) return { wall, kind: 'date' };
  return { wall, kind: utc ? 'utc' : 'local' };
}

export function parseLength(text: string): number {
  const duration = Duration.fromISO(text.toUpperCase().replace(/^\+/, ''));
  if (duration.isValid && duration.years + duration.months === 0) return duration.toMillis();
  throw new InputError(`expected a duration such as P2D, found ${quote(text)}`);
}

/** What the clocks of `zone` show. Only a time in UTC is converted. */
export function wallIn({ wall, kind }: Time, zone: string): number {
  return kind === 'utc' ? toWall(wall, zone) : wall;
}

/**
 * The day that a time in a series names: its UNTIL, or one of its exceptions. Programs write these in UTC even if the
 * series has no zone. Outlook then gives the start of the day in its user's zone, and others the day's last minute.
 */
export function dayNamedBy(time: Time, zone: string | undefined): number {
  if (time.kind !== 'utc' || zone) return floorTo(wallIn(time, zone ?? 'UTC'), DAY);
  const isEndOfDay = (floorTo(time.wall, MINUTE) + MINUTE) % (15 * MINUTE) === 0;
  return isEndOfDay
    ? floorTo(time.wall + MINUTE + FURTHEST_AHEAD, DAY) - DAY
    : floorTo(time.wall + FURTHEST_AHEAD, DAY);
}
