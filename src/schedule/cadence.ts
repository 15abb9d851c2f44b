/** A schedule's cadence is the longest of day, week and month in which it never fires twice. */
import { DAY } from '../time/duration.ts';
import { addDays, dateAt, startOfDate } from '../time/zone.ts';
import { firesOn, weekdaysOf } from './days.ts';
import type { Schedule } from './schedule.ts';
import { nextSlot, type Timetable } from './slots.ts';

/** From the shortest to the longest. */
const CADENCES = ['day', 'week', 'month'] as const;
export type Cadence = (typeof CADENCES)[number];

/** One day, week or month, in no zone. `until` is the first date after it. */
export interface Period {
  from: string;
  until: string;
}

/** No period is longer than this, in any zone. */
export const LONGEST_PERIOD: Record<Cadence, number> = { day: 3 * DAY, week: 9 * DAY, month: 33 * DAY };

/** Each decision asks for a job's cadence several times. */
const bySchedule = new WeakMap<Schedule, Cadence>();
/** Finding it can take 28 years of dates, so schedules that fire on the same days share the answer. */
const byDays = new Map<string, Cadence>();

export function cadenceOf(schedule: Schedule): Cadence | undefined {
  if (schedule.kind !== 'repeating' || !firesAtMostDaily(schedule)) return undefined;
  if (!bySchedule.has(schedule)) {
    const days = JSON.stringify([schedule.day, schedule.months, schedule.years]);
    const cadence = byDays.get(days) ?? findCadence(schedule);
    byDays.set(days, cadence);
    bySchedule.set(schedule, cadence);
  }
  return bySchedule.get(schedule);
}

export function firesAtMostDaily({ seconds, minutes, hours }: Schedule): boolean {
  return seconds.length * minutes.length * hours.length === 1;
}

/** A schedule that fires once has no cadence, and is treated as rare all the same. */
export function isRare({ schedule }: Pick<Timetable, 'schedule'>): boolean {
  const cadence = cadenceOf(schedule);
  return cadence === 'week' || cadence === 'month' || schedule.kind === 'once';
}

/** How far from a slot another slot of its day, week or month can lie. */
export function reachOfPeriod(schedule: Schedule): number {
  return firesAtMostDaily(schedule) ? LONGEST_PERIOD[cadenceOf(schedule) ?? 'day'] : 0;
}

/** The period in which two schedules must not both run: that of a slot of the first, in the shorter cadence. */
export function sharedPeriod(own: Timetable, at: number, other: Timetable): Period | undefined {
  const ownCadence = cadenceOf(own.schedule);
  const otherCadence = cadenceOf(other.schedule);
  if (!ownCadence || !otherCadence) return undefined;
  const shorter = CADENCES.indexOf(ownCadence) < CADENCES.indexOf(otherCadence) ? ownCadence : otherCadence;
  return periodOf(dateAt(at, own.timezone), shorter);
}

/** The slot that a schedule has in a period, by the dates of its own zone. */
export function slotInPeriod(table: Timetable, { from, until }: Period): number | undefined {
  return nextSlot(table, startOfDate(from, table.timezone) - 1, startOfDate(until, table.timezone) - 1);
}

function periodOf(date: string, cadence: Cadence): Period {
  if (cadence === 'day') return { from: date, until: addDays(date, 1) };
  if (cadence === 'week') {
    const monday = addDays(date, -daysSinceMonday(Date.parse(date)));
    return { from: monday, until: addDays(monday, 7) };
  }
  const from = `${date.slice(0, 7)}-01`;
  return { from, until: `${addDays(from, 31).slice(0, 7)}-01` };
}

/** The usual rules answer at once. Any other is tried day by day. */
function findCadence(schedule: Schedule): Cadence {
  const { day } = schedule;
  if (!('days' in day) || (day.kind === 'both' && day.days.length === 1)) return 'month';
  const isAnyDate = day.days.length === (day.kind === 'both' ? 31 : 0);
  if (isAnyDate && weekdaysOf(day)?.length === 1) return 'week';

  // Every date meets every weekday within 28 years.
  const firstYear = schedule.years?.[0] ?? 2000;
  const lastYear = schedule.years?.at(-1) ?? 2027;
  const end = Date.UTC(lastYear + 1, 0);
  let isMonthly = true;
  let isWeekly = true;
  let previous = -Infinity;
  for (let wall = Date.UTC(firstYear, 0); wall < end && (isMonthly || isWeekly); wall += DAY) {
    if (!firesOn(schedule, wall)) continue;
    const daysSincePrevious = (wall - previous) / DAY;
    if (daysSincePrevious < new Date(wall).getUTCDate()) isMonthly = false;
    if (daysSincePrevious <= daysSinceMonday(wall)) isWeekly = false;
    previous = wall;
  }
  if (isMonthly) return 'month';
  return isWeekly ? 'week' : 'day';
}

function daysSinceMonday(wall: number): number {
  return (new Date(wall).getUTCDay() + 6) % 7;
}
