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
  const wallTimes = [change.at + change.before, change.at + change.after];
  const isAhead = Math.min(...wallTimes) >= day + DAY;
  if (isAhead || Math.max(...wallTimes) < day) {
    return fires ? timesOfDay(schedule, day - (isAhead ? change.before : change.after)) : [];
  }
  return acrossChange(schedule, day, change);
}

/** How many of the slots are at or before `instant`. */
export function countUpTo(slots: DaySlots, instant: number): number {
  let low = 0;
  let high = slots.length;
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
  const wallTimesOf = (midnight: number) =>
    firesOn(schedule, midnight) ? timesOfDay(schedule, midnight) : [];
  const isFixed = schedule.timing === 'fixed';
  const wallTimes = wallTimesOf(day);
  // The day has three parts: the times that the old clock showed, perhaps one slot at the change itself, and the
  // times that the new clock shows.
  const early = countUpTo(wallTimes, at + before - 1);
  const firstLate = countUpTo(wallTimes, at + (isFixed ? Math.max(before, after) : after) - 1);
  const wasSkipped = (times: DaySlots) =>
    countUpTo(times, at + after - 1) > countUpTo(times, at + before - 1);
  const runsAtChange =
    isFixed && floorTo(at + after, DAY) === day && [wallTimesOf(day - DAY), wallTimes].some(wasSkipped);
  const lateFrom = early + Number(runsAtChange && countUpTo(wallTimes, at + after) === firstLate);
  return {
    length: lateFrom + wallTimes.length - firstLate,
    at(index) {
      if (index < early) return (wallTimes.at(index) ?? 0) - before;
      return index < lateFrom ? at : (wallTimes.at(firstLate + index - lateFrom) ?? 0) - after;
    },
  };
}
