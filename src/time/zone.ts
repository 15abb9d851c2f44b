/**
 * An *instant* is milliseconds since the epoch. A *wall* time is what a zone's clocks show, counted the same
 * way, so that dates and times of day are plain arithmetic.
 */
import { DateTime, FixedOffsetZone } from 'luxon';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY, floorTo, MINUTE } from './duration.ts';
import { type ClockChange, DEFAULT_ZONE, isZone, weekOf } from './offsets.ts';

export { type ClockChange, DEFAULT_ZONE };

/** How luxon reads and writes a wall time, whatever the host's zone and language are. */
export const AS_WALL = { zone: FixedOffsetZone.utcInstance, locale: 'en-US' };

export function parseZone(text: string): string {
  if (isZone(text)) return text;
  throw new InputError(`expected an IANA time zone such as Asia/Seoul, found ${quote(text)}`);
}

export function toWall(instant: number, zone: string): number {
  const { at, before, after } = weekOf(instant, zone);
  return instant + (instant < at ? before : after);
}

/** A wall time that happens twice is its first occurrence, and one that is skipped is the change itself. */
export function fromWall(wall: number, zone: string): number {
  const { at, before, after } = changeNear(wall, zone);
  return wall - before < at ? wall - before : Math.max(at, wall - after);
}

/** The clock change within two days of a wall time, if there is one. */
export function changeNear(wall: number, zone: string): ClockChange {
  const from = wall - 2 * DAY;
  const to = wall + 2 * DAY;
  const change = [weekOf(from, zone), weekOf(to, zone)].find(({ at }) => at > from && at <= to);
  const offset = toWall(wall, zone) - wall;
  return change ?? { at: Infinity, before: offset, after: offset };
}

/** `YYYY-MM-DD` of a wall time. */
export function dateOf(wall: number): string {
  return new Date(wall).toISOString().slice(0, -'T00:00:00.000Z'.length);
}

/** `YYYY-MM-DD` in the zone. */
export function dateAt(instant: number, zone: string): string {
  return dateOf(toWall(instant, zone));
}

export function addDays(date: string, days: number): string {
  return dateOf(Date.parse(date) + days * DAY);
}

export function startOfDate(date: string, zone: string): number {
  return fromWall(Date.parse(date), zone);
}

/** The first instant of the day that holds an instant. */
export function startOfDay(instant: number, zone: string): number {
  return fromWall(floorTo(toWall(instant, zone), DAY), zone);
}

/** The first instant of the day after. */
export function endOfDay(instant: number, zone: string): number {
  return fromWall(floorTo(toWall(instant, zone), DAY) + DAY, zone);
}

/** ISO 8601 with the zone's offset, and with milliseconds only when there are some. */
export function formatInstant(instant: number, zone: string): string {
  // ISO 8601 has no seconds in an offset, and some zones had them until 1972.
  const minutes = Math.trunc((toWall(instant, zone) - instant) / MINUTE);
  const time = DateTime.fromMillis(instant + minutes * MINUTE, AS_WALL);
  if (!time.isValid) throw new RangeError(`${instant} is not a time`);
  const offset = FixedOffsetZone.instance(minutes).formatOffset(instant, 'short');
  return time.toISO({ suppressMilliseconds: true, includeOffset: false }) + offset;
}
