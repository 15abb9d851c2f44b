/** Slot arithmetic. Every range excludes its start and includes its end, as the span after a cursor does. */
import { DAY, floorTo } from '../time/duration.ts';
import { parseZone, toWall } from '../time/zone.ts';
import { countUpTo, slotsOfDay } from './day-slots.ts';
import { parseSchedule, respellStored, type Schedule } from './schedule.ts';

export interface Timetable {
  schedule: Schedule;
  timezone: string;
}

export const END_OF_TIME = Date.UTC(2200, 0);

/** Each run has its schedule as text, and a backlog has many runs. */
const parsed = new Map<string, Timetable>();

/**
 * The timetable that a cursor or a run was made under. If another release stored a schedule that this one cannot read,
 * the timetable has no slots: no edit of the manifest could mend that, so it must not stop a lane.
 */
export function timetableOf({ schedule, timezone }: { schedule: string; timezone: string }): Timetable {
  const key = `${timezone} ${schedule}`;
  const timetable = parsed.get(key) ?? parseTimetable(schedule, timezone);
  parsed.set(key, timetable);
  return timetable;
}

export function nextSlot(table: Timetable, after: number, upTo = END_OF_TIME): number | undefined {
  const { firstDay, lastDay } = daysBetween(table, after, upTo);
  for (let day = firstDay; day <= lastDay; day += DAY) {
    const slots = slotsOfDay(table.schedule, table.timezone, day);
    const index = countUpTo(slots, after);
    if (index < slots.length) return index < countUpTo(slots, upTo) ? slots.at(index) : undefined;
  }
  return undefined;
}

/** The latest slot at or before `upTo`. */
export function previousSlot(table: Timetable, upTo: number, after = 0): number | undefined {
  const { firstDay, lastDay } = daysBetween(table, after, upTo);
  for (let day = lastDay; day >= firstDay; day -= DAY) {
    const slots = slotsOfDay(table.schedule, table.timezone, day);
    const count = countUpTo(slots, upTo);
    if (count > 0) return count > countUpTo(slots, after) ? slots.at(count - 1) : undefined;
  }
  return undefined;
}

/** Costs one step a day, however many slots there are. */
export function countSlots(table: Timetable, after: number, upTo: number): number {
  const { firstDay, lastDay } = daysBetween(table, after, upTo);
  let count = 0;
  for (let day = firstDay; day <= lastDay; day += DAY) {
    const slots = slotsOfDay(table.schedule, table.timezone, day);
    count += Math.max(0, countUpTo(slots, upTo) - countUpTo(slots, after));
  }
  return count;
}

export function* slotsAfter(table: Timetable, after: number, upTo?: number): Generator<number> {
  for (let slot = nextSlot(table, after, upTo); slot !== undefined; slot = nextSlot(table, slot, upTo)) {
    yield slot;
  }
}

/** Whether a cursor or a run was made under this schedule and zone. */
export function isMadeUnder(stored: { schedule: string; timezone: string }, table: Timetable): boolean {
  return (
    stored.schedule.toLowerCase() === table.schedule.text.toLowerCase() && stored.timezone === table.timezone
  );
}

function parseTimetable(schedule: string, timezone: string): Timetable {
  try {
    return {
      schedule: { ...parseSchedule(respellStored(schedule)), text: schedule },
      timezone: parseZone(timezone),
    };
  } catch {
    return { schedule: { ...parseSchedule('manual'), text: schedule }, timezone: 'UTC' };
  }
}

/** The days of a range that can have a slot, as wall times. A schedule that names its years has none outside them. */
function daysBetween({ schedule: { years }, timezone }: Timetable, after: number, upTo: number) {
  const firstDay = floorTo(toWall(after, timezone), DAY);
  const lastDay = floorTo(toWall(upTo, timezone), DAY);
  if (!years) return { firstDay, lastDay };
  const [firstYear] = years;
  if (firstYear === undefined) return { firstDay: Infinity, lastDay };
  return {
    firstDay: Math.max(firstDay, Date.UTC(firstYear, 0)),
    lastDay: Math.min(lastDay, Date.UTC((years.at(-1) ?? firstYear) + 1, 0)),
  };
}
