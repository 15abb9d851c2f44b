import { DAY, floorTo, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import { type ClockChange, changeNear } from '../time/zone.ts';
import { firesOn } from './days.ts';
import type { Schedule } from './schedule.ts';

/** A sorted list of instants. They are computed on demand, as there may be 86,400. */
export interface DaySlots {
  length: number;
  at(index: number): number | undefined;
}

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
  return acrossChange(schedule, day, change);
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
function acrossChange(schedule: Schedule, day: number, { at, before, after }: ClockChange): DaySlots {
  const wallsOf = (midnight: number) => (firesOn(schedule, midnight) ? timesOfDay(schedule, midnight) : []);
  const isFixed = schedule.timing === 'fixed';
  const walls = wallsOf(day);
  // The day is the walls that the old clock showed, then maybe the change, then those that the new clock shows.
  const early = countUpTo(walls, at + before - 1);
  const firstLate = countUpTo(walls, at + (isFixed ? Math.max(before, after) : after) - 1);
  const wasSkipped = (times: DaySlots) =>
    countUpTo(times, at + after - 1) > countUpTo(times, at + before - 1);
  const isMadeUp =
    isFixed && floorTo(at + after, DAY) === day && [wallsOf(day - DAY), walls].some(wasSkipped);
  const lateFrom = early + Number(isMadeUp && countUpTo(walls, at + after) === firstLate);
  return {
    length: lateFrom + walls.length - firstLate,
    at(index) {
      if (index < early) return (walls.at(index) ?? 0) - before;
      return index < lateFrom ? at : (walls.at(firstLate + index - lateFrom) ?? 0) - after;
    },
  };
}
