import { END_OF_TIME } from '../../src/schedule/slots.ts';
import { DAY } from '../../src/time/duration.ts';
import { DEFAULT_ZONE, type SteadyZone, weekOf } from '../../src/time/offsets.ts';

const FROM = Date.UTC(2000, 0);
/** A search for a slot also looks at the week around its end. */
const UNTIL = END_OF_TIME + 14 * DAY;

/** Asks luxon about each week of the default zone. Undefined if its clocks change in any of them. */
export function steadyDefaultZone(): SteadyZone | undefined {
  const offset = weekOf(FROM, DEFAULT_ZONE).before;
  for (let instant = FROM; instant < UNTIL + 7 * DAY; instant += 7 * DAY) {
    if (weekOf(instant, DEFAULT_ZONE).after !== offset) return undefined;
  }
  return { zone: DEFAULT_ZONE, rules: process.versions.tz, from: FROM, until: UNTIL, offset };
}
