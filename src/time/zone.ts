/**
 * An *instant* is milliseconds since the epoch. A *wall* time is what a zone's clocks show, counted the same
 * way, so that dates and times of day are plain arithmetic.
 */
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { DAY, floorTo, MINUTE, SECOND } from './duration.ts';
import { DEFAULT_ZONE, isZone, type OffsetAt, withOffsets } from './offsets.ts';

export { DEFAULT_ZONE };

/** The offsets on either side of `at`. They are equal where the clocks do not change. */
export interface ClockChange {
  at: number;
  before: number;
  after: number;
}

/** Asking ICU is slow, so it is asked once a week of time: no zone changes its clocks twice in one. */
const WEEK = 7 * DAY;
const weeks = new Map<string, Map<number, ClockChange>>();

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
  const [from, to] = [wall - 2 * DAY, wall + 2 * DAY];
  const change = [weekOf(from, zone), weekOf(to, zone)].find(({ at }) => at > from && at <= to);
  const offset = toWall(wall, zone) - wall;
  return change ?? { at: Infinity, before: offset, after: offset };
}

/** `YYYY-MM-DD` in the zone. */
export function dateAt(instant: number, zone: string): string {
  return addDays(toWall(instant, zone), 0);
}

export function addDays(date: string | number, days: number): string {
  return new Date(new Date(date).getTime() + days * DAY).toISOString().slice(0, 10);
}

export function startOfDate(date: string, zone: string): number {
  return fromWall(Date.parse(date), zone);
}

/** ISO 8601 with the zone's offset, and with milliseconds only when there are some. */
export function formatInstant(instant: number, zone: string): string {
  const offset = Math.trunc((toWall(instant, zone) - instant) / MINUTE) * MINUTE;
  const time = new Date(instant + offset).toISOString().replace(/(\.000)?Z$/, '');
  const minutes = Math.abs(offset) / MINUTE;
  const twoDigits = (value: number) => String(Math.floor(value)).padStart(2, '0');
  return `${time}${offset < 0 ? '-' : '+'}${twoDigits(minutes / 60)}:${twoDigits(minutes % 60)}`;
}

function weekOf(instant: number, zone: string): ClockChange {
  const start = floorTo(instant, WEEK);
  const known = weeks.get(zone) ?? new Map<number, ClockChange>();
  let week = known.get(start);
  if (!week) {
    week = withOffsets(zone, (offsetAt) => findChange(start, start + WEEK, offsetAt));
    weeks.set(zone, known.set(start, week));
  }
  return week;
}

function findChange(from: number, to: number, offsetAt: OffsetAt): ClockChange {
  const [before, after] = [offsetAt(from), offsetAt(to)];
  if (before === after) return { at: Infinity, before, after };
  let [low, high] = [from, to];
  while (high - low > SECOND) {
    const middle = floorTo((low + high) / 2, SECOND);
    if (offsetAt(middle) === before) low = middle;
    else high = middle;
  }
  return { at: high, before, after };
}
