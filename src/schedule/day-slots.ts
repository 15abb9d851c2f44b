import { DAY, floorTo, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import { type ClockChange, changeNear } from '../time/zone.ts';
import { firesOn } from './days.ts';
import type { Schedule } from './schedule.ts';

/** A sorted list of instants. An ordinary day computes them on demand, as there may be 86,400. */
export interface DaySlots {
  length: number;
  at(index: number): number | undefined;
}

/** The last day with a clock change that each schedule was asked about, since that one is written out. */
const written = new WeakMap<Schedule, { day: number; zone: string; slots: number[] }>();

/** The slots of the day that starts at the wall time `day`. */
export function slotsOfDay(schedule: Schedule, zone: string, day: number): DaySlots {
  const fires = firesOn(schedule, day);
  // Yesterday matters too: a slot that the clocks skipped just before midnight lands on this day.
  if (!fires && !firesOn(schedule, day - DAY)) return [];
  const change = changeNear(day, zone);
  const walls = [change.at + change.before, change.at + change.after];
  const isAhead = Math.min(...walls) >= day + DAY;
  if (isAhead || Math.max(...walls) < day) {
    return fires ? timesOfDay(schedule, day - (isAhead ? change.before : change.after)) : [];
  }
  const known = written.get(schedule);
  if (known?.day === day && known.zone === zone) return known.slots;
  const slots = acrossChange(schedule, day, change);
  written.set(schedule, { day, zone, slots });
  return slots;
}

/** How many of the slots are at or before `instant`. */
export function countUpTo(slots: DaySlots, instant: number): number {
  let [low, high] = [0, slots.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((slots.at(middle) ?? Infinity) <= instant) low = middle + 1;
    else high = middle;
  }
  return low;
}

function timesOfDay({ hours, minutes, seconds }: Schedule, midnight: number): DaySlots {
  const perHour = minutes.length * seconds.length;
  return {
    length: hours.length * perHour,
    at: (index) =>
      midnight +
      (hours[Math.floor(index / perHour)] ?? 0) * HOUR +
      (minutes[Math.floor((index % perHour) / seconds.length)] ?? 0) * MINUTE +
      (seconds[index % seconds.length] ?? 0) * SECOND,
  };
}

/** Debian's rule: a fixed time that is skipped runs at the change, and one that is repeated runs once. */
function acrossChange(schedule: Schedule, day: number, { at, before, after }: ClockChange): number[] {
  const wallsOf = (midnight: number) => (firesOn(schedule, midnight) ? timesOfDay(schedule, midnight) : []);
  const isFixed = schedule.timing === 'fixed';
  const slots = new Set<number>();
  const walls = wallsOf(day);
  for (let index = 0; index < walls.length; index++) {
    const wall = walls.at(index) ?? 0;
    const isBefore = wall - before < at;
    if (isBefore) slots.add(wall - before);
    if (wall - after >= at && !(isBefore && isFixed)) slots.add(wall - after);
  }
  const wasSkipped = (times: DaySlots) =>
    countUpTo(times, at + after - 1) > countUpTo(times, at + before - 1);
  if (isFixed && floorTo(at + after, DAY) === day && [wallsOf(day - DAY), walls].some(wasSkipped))
    slots.add(at);
  return [...slots].sort((a, b) => a - b);
}
