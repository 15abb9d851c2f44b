/** How far a zone's clocks are ahead of UTC, by luxon and the rules that come with Node. */
import { IANAZone } from 'luxon';
import { DAY, floorTo, MINUTE, SECOND } from './duration.ts';

export const DEFAULT_ZONE = 'Asia/Seoul';

/** The offsets on either side of `at`. They are equal where the clocks do not change. */
export interface ClockChange {
  at: number;
  before: number;
  after: number;
}

/** A zone whose offset stays the same for a span of time, by one version of the time zone rules. */
export interface SteadyZone {
  zone: string;
  rules: string | undefined;
  from: number;
  until: number;
  offset: number;
}

/**
 * luxon's first answer starts Intl, which costs a sixth of an idle tick. So the build asks it about the default
 * zone, and writes the answer here. The answer is not used by a Node that has other rules.
 */
const steadyZone = (import.meta as { steadyZone?: SteadyZone }).steadyZone;
const steady = steadyZone?.rules === process.versions.tz ? steadyZone : undefined;

/** Asking for an offset is slow, so it is asked for once a week of time: no zone changes its clocks twice in one. */
const WEEK = 7 * DAY;
const weeks = new Map<string, Map<number, ClockChange>>();

export function isZone(text: string): boolean {
  return text === steady?.zone || IANAZone.create(text).isValid;
}

/** The clock change in the week that holds `instant`. */
export function weekOf(instant: number, zone: string): ClockChange {
  const start = floorTo(instant, WEEK);
  const known = weeks.get(zone) ?? new Map<number, ClockChange>();
  let week = known.get(start);
  if (!week) {
    week = findChange(start, start + WEEK, zone);
    weeks.set(zone, known.set(start, week));
  }
  return week;
}

/** luxon gives the offset at an instant, but not the instant at which it changes. */
function findChange(from: number, to: number, zone: string): ClockChange {
  const before = offsetAt(from, zone);
  const after = offsetAt(to, zone);
  if (before === after) return { at: Infinity, before, after };
  let low = from;
  let high = to;
  while (high - low > SECOND) {
    const middle = floorTo((low + high) / 2, SECOND);
    if (offsetAt(middle, zone) === before) low = middle;
    else high = middle;
  }
  return { at: high, before, after };
}

function offsetAt(instant: number, zone: string): number {
  if (zone === steady?.zone && instant >= steady.from && instant < steady.until) return steady.offset;
  return Math.round(IANAZone.create(zone).offset(instant) * MINUTE);
}
