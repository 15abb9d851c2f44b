/** How far a zone's clocks are ahead of UTC, by the rules that come with Node. */
import { HOUR, MINUTE, SECOND } from './duration.ts';

export const DEFAULT_ZONE = 'Asia/Seoul';

export type OffsetAt = (instant: number) => number;

const formats = new Map<string, Intl.DateTimeFormat>();

export function isZone(text: string): boolean {
  try {
    return text === DEFAULT_ZONE || Boolean(formatOf(text));
  } catch {
    return false;
  }
}

/**
 * Intl's start-up is a sixth of an idle tick. Date has the same rules at no cost, for the zone in TZ. Only the
 * default goes that way, since TZ takes a spelling it does not know for UTC.
 */
export function withOffsets<T>(zone: string, use: (offsetAt: OffsetAt) => T): T {
  if (zone !== DEFAULT_ZONE) return use((instant) => offsetIn(formatOf(zone).format(instant)));
  const { TZ } = process.env;
  process.env.TZ = zone;
  try {
    return use((instant) => Math.round(-new Date(instant).getTimezoneOffset() * MINUTE));
  } finally {
    if (TZ === undefined) delete process.env.TZ;
    else process.env.TZ = TZ;
  }
}

function formatOf(timeZone: string): Intl.DateTimeFormat {
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return format;
}

/** The text ends in `GMT`, `GMT+05:45` or `GMT-00:44:30`. */
function offsetIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?$/.exec(text) ?? [];
  const offset = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
  return sign === '-' ? -offset : offset;
}
