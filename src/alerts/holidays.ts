/** Announces a day off that is added or removed. The calendars are compared as a whole, so the source does not matter. */
import { bundledYear } from '../calendar/bundled.ts';
import { type Calendar, holidaysIn, workdaysIn, yearOf } from '../calendar/holidays.ts';
import { weekdayOf } from '../calendar/weekdays.ts';
import type { Facts } from '../health/facts.ts';
import { calendarOf, type Rules } from '../plan/rules.ts';
import type { Days, DaysSeen } from '../record/alerts.ts';
import type { Sql } from '../store/engine/sql.ts';
import { replaceDaysSeen } from '../store/tables/alerts.ts';
import { addEvent } from '../store/tables/events.ts';
import { readJsonMeta } from '../store/tables/meta.ts';
import { HOUR } from '../time/duration.ts';
import { dateAt } from '../time/zone.ts';
import type { DayChange } from './holiday-notes.ts';
import { isOtherHostAtWork, thisHost } from './hosts.ts';

export async function announceHolidays(sql: Sql, facts: Facts, rules: Rules): Promise<void> {
  const { inspection, sync, now } = facts;
  const before = await readJsonMeta<DaysSeen>(sql, 'days_off');
  const hour = Math.floor(now / HOUR);
  const today = dateAt(now, rules.settings.site.timezone);
  const stamp = [
    today,
    sync?.attemptedAt,
    rules.settings.source.stamp,
    ...inspection.calendarFiles.values(),
  ].join(' ');
  // One host compares. Two whose files or tables differ would each undo what the other has announced.
  if (before && isOtherHostAtWork(facts, before.host)) return;
  if (before?.stamp === stamp && before.hour === hour) return;

  // An update of the holiday table shows only once it is loaded, which is worth its cost each hour.
  const years = [yearOf(today), yearOf(today) + 1];
  const table = years.flatMap((year) => Object.keys(bundledYear(year) ?? {})).join(' ');
  if (before?.stamp === stamp && before.table === table) {
    await replaceDaysSeen(sql, before, { ...before, hour });
    return;
  }
  const inUse = [...new Set(rules.settings.jobs.map((job) => calendarOf(job, rules)))];
  const days = new Map(inUse.map((calendar) => [calendar.name, daysIn(calendar, years)]));
  const after: DaysSeen = { host: thisHost(facts), stamp, hour, table, years, calendars: [...days] };
  const changes = (before?.calendars ?? []).flatMap(([name, old]) => {
    const calendar = inUse.find((each) => each.name === name);
    const isCompared = (date: string) =>
      date >= today && years.includes(yearOf(date)) && before?.years.includes(yearOf(date));
    return calendar
      ? changesOf(calendar, old, days.get(name) ?? {}).filter(({ date }) => isCompared(date))
      : [];
  });
  const notes =
    changes.length > 0 ? (await import('./holiday-notes.ts')).notesOn(changes, days, rules, now) : [];
  await sql.transaction(async (tx) => {
    if (!(await replaceDaysSeen(tx, before, after))) return;
    for (const note of notes) await addEvent(tx, 'note', note, now);
  });
}

function daysIn(calendar: Calendar, years: number[]): Days {
  return Object.fromEntries(
    years.flatMap((year) => [
      ...holidaysIn(calendar, year).map(({ date, name }) => [date, name]),
      ...workdaysIn(calendar, year).map((date) => [date, null]),
    ]),
  );
}

/** A holiday that falls on the weekend adds no day off, and a new name for one changes nothing. */
function changesOf({ name: calendar, weekend }: Calendar, old: Days, present: Days): DayChange[] {
  const isOff = (days: Days, date: string) =>
    days[date] === undefined ? weekend.includes(weekdayOf(date)) : days[date] !== null;
  return Object.keys({ ...old, ...present })
    .filter((date) => old[date] !== present[date] && isOff(old, date) !== isOff(present, date))
    .map((date) => ({
      calendar,
      date,
      isOff: isOff(present, date),
      name: present[date] ?? old[date] ?? undefined,
    }));
}
