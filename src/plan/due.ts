/** When a slot is due. A later slot is never due sooner, so the slots that have a run are always the oldest. */

import type { Calendar } from '../calendar/holidays.ts';
import { whyClosed } from '../calendar/open-day.ts';
import { type Move, rollDate } from '../calendar/roll.ts';
import { isProjected } from '../calendar/workday.ts';
import type { Job } from '../manifest/manifest.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import { END_OF_TIME, nextSlot, previousSlot, timetableOf } from '../schedule/slots.ts';
import { addDays, dateAt, fromWall, startOfDate, toWall } from '../time/zone.ts';
import { calendarOf, policyOf, type Rules } from './rules.ts';

/** By calendar, since many jobs roll the same dates the same way. */
const rolled = new WeakMap<Calendar, Map<string, string | undefined>>();

/** The job under a schedule that it had before. Only a schedule that fires at most once a day can roll. */
export function jobUnder(job: Job, stored: { schedule: string; timezone: string }): Job {
  const timetable = timetableOf(stored);
  return { ...job, ...timetable, move: firesAtMostDaily(timetable.schedule) ? job.move : undefined };
}

/** The slot whose own instant is `at`, under today's calendar. It keeps its wall time. */
export function slotOf(job: Job, at: number, rules: Rules): Slot {
  if (!job.move) return slotAt(at);
  const date = dateAt(at, job.timezone);
  // With no open day to go to, the date stays, and the calendar's rule then skips the slot with its reason.
  const shift = Date.parse(dueDateOf(job, job.move, date, rules) ?? date) - Date.parse(date);
  return { at, due: shift === 0 ? at : fromWall(toWall(at, job.timezone) + shift, job.timezone) };
}

/**
 * The latest own instant from which a slot can have moved back to `dueBy`. It reads the calendar for the next days at
 * most, so an idle tick neither looks for a distant slot nor projects the holidays of its year.
 */
export function reachOf(job: Job, dueBy: number, rules: Rules): number {
  const { roll = 'following', offset = 0 } = job.move ?? {};
  if (dueBy >= END_OF_TIME || (roll === 'following' && offset >= 0)) return dueBy;
  // A roll stops at the first open day that it meets, and an offset goes past as many more.
  const move: Move = { roll: 'following', offset: Math.max(0, -offset) };
  const tomorrow = addDays(dateAt(dueBy, job.timezone), 1);
  const firstOutOfReach = dueDateOf(job, move, tomorrow, rules);
  return firstOutOfReach ? startOfDate(firstOutOfReach, job.timezone) - 1 : END_OF_TIME;
}

/** The slots after an own instant, in order. */
export function* slotsFrom(job: Job, after: number, rules: Rules): Generator<Slot> {
  for (let at = nextSlot(job, after); at !== undefined; at = nextSlot(job, at)) yield slotOf(job, at, rules);
}

/** The first slot that is due after an instant. */
export function firstDueAfter(job: Job, instant: number, rules: Rules): Slot | undefined {
  const after = job.move ? (lastOwnDueBy(job, instant, rules)?.at ?? 0) : instant;
  for (const slot of slotsFrom(job, after, rules)) {
    if (slot.due > instant) return slot;
  }
  return undefined;
}

/** The last slot that is due at or before an instant. */
export function lastDueBy(job: Job, instant: number, rules: Rules): Slot | undefined {
  let last = lastOwnDueBy(job, instant, rules);
  for (const slot of job.move ? slotsFrom(job, last?.at ?? instant, rules) : []) {
    if (slot.due > instant) break;
    last = slot;
  }
  return last;
}

/** Slots that fall due together make one call: for the day's own slot, or else for the latest. */
export function leadOf(together: Slot[]): Slot | undefined {
  return together.find(({ at, due }) => at === due) ?? together.at(-1);
}

/** The slot whose call serves this one. */
export function leadDueAt(job: Job, slot: Slot, rules: Rules): Slot {
  const together: Slot[] = [];
  for (const each of slotsFrom(job, (firstDueAfter(job, slot.due - 1, rules) ?? slot).at - 1, rules)) {
    if (each.due > slot.due) break;
    together.push(each);
  }
  return leadOf(together) ?? slot;
}

/** Whether projected holidays have a say in when the slot is due, or in whether it runs. */
export function restsOnProjection(job: Job, { at, due }: Slot, rules: Rules): boolean {
  if (policyOf(job, rules).mode === 'always') return false;
  const last = dateAt(Math.max(at, due), job.timezone);
  for (let date = dateAt(Math.min(at, due), job.timezone); date <= last; date = addDays(date, 1)) {
    if (isProjected(calendarOf(job, rules), date)) return true;
  }
  return false;
}

/** Of the slots whose own instant has come, the last that is due as well. */
function lastOwnDueBy(job: Job, instant: number, rules: Rules): Slot | undefined {
  for (let at = previousSlot(job, instant); at !== undefined; at = previousSlot(job, at - 1)) {
    const slot = slotOf(job, at, rules);
    if (slot.due <= instant) return slot;
  }
  return undefined;
}

/** Undefined when there is no open day to go to. */
function dueDateOf(job: Job, move: Move, date: string, rules: Rules): string | undefined {
  const policy = policyOf(job, rules);
  const calendar = calendarOf(job, rules);
  const known = rolled.get(calendar) ?? new Map<string, string | undefined>();
  const key = `${date} ${move.roll} ${move.offset} ${policy.mode} ${policy.days}`;
  if (!known.has(key)) {
    const due = rollDate(date, move, (day) => isOpenDay(job, day, rules));
    rolled.set(calendar, known.set(key, due));
  }
  return known.get(key);
}

/** A year that nothing covers is not closed: all its slots would move into the year before. */
function isOpenDay(job: Job, date: string, rules: Rules): boolean {
  const closure = whyClosed(policyOf(job, rules), calendarOf(job, rules), date);
  return !closure || closure.reason === 'calendar-unknown';
}
