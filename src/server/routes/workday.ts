import * as z from 'zod/mini';
import { type Blackout, parseBlackout, parseRange } from '../../calendar/blackout.ts';
import { coverageOf, findCalendar, type Holiday, holidaysIn, workdaysIn } from '../../calendar/holidays.ts';
import type { Weekday } from '../../calendar/weekdays.ts';
import { checkWorkday, parseCountry, type WorkdayCheck } from '../../calendar/workday.ts';
import { InputError, inField } from '../../errors/expected.ts';
import type { Job } from '../../manifest/manifest.ts';
import { blackoutSchema } from '../../manifest/schema.ts';
import { list, map, matching, parsed, text } from '../../manifest/values.ts';
import { blackoutsOf, calendarOf, type Rules } from '../../plan/rules.ts';
import { isRare } from '../../schedule/cadence.ts';
import { dateAt, parseZone } from '../../time/zone.ts';
import { type MonthSlot, type MovedSlot, monthIn, slotsOfMonth } from '../../views/month-slots.ts';
import { NAME, TIME, validated } from '../fields.ts';
import { searchJobs } from '../job-views.ts';
import { route } from '../route.ts';
import * as reply from '../schemas.ts';

export interface CalendarYear {
  year: number;
  known: boolean;
  projected: boolean;
  holidays: Holiday[];
  weekend: readonly Weekday[];
  workdays: string[];
  calendars: string[];
}

export interface MonthSlots {
  slots: MonthSlot[];
  /** How many more jobs match than are listed. */
  more_jobs: number;
}

const MAX_CACHED = 1000;
const MOST_JOBS = 200;
const MONTH = matching(/^(19[7-9]|2[01]\d)\d-(0[1-9]|1[0-2])$/, 'a month such as 2027-02');
const MONTH_FIELDS = { month: z.optional(MONTH), calendar: NAME };

/** Workday checks, kept by the rules that gave them, so that a new blackout, sync or edit starts afresh. */
const answers = new WeakMap<Rules, Map<string, WorkdayCheck>>();

export const WORKDAY_ROUTES = [
  route({
    method: 'GET',
    path: '/api/workday/check',
    summary: 'Whether work runs on a date, today by default',
    returns: 'date, country, timezone, is_workday, is_blackout, should_run and reason',
    reply: reply.workdayCheck,
    input: map({
      date: TIME,
      timezone: z.optional(parsed('a time zone', parseZone)),
      country: z.optional(parsed('KR or none', parseCountry)),
      calendar: NAME,
      blackout_ranges: z.optional(text(8000)),
    }),
    handle({ rules, now }, query) {
      const zone = query.timezone ?? rules.settings.site.timezone;
      const date = query.date ?? dateAt(now, zone);
      const ranges = query.blackout_ranges ?? '';
      const calendar = findCalendar(rules.calendars, query.calendar);
      if (query.country && query.country !== calendar.country) {
        throw new InputError(
          `country: expected ${calendar.country}, as the calendar ${calendar.name} has`,
          'country',
        );
      }
      const key = `${calendar.name}\n${date}\n${zone}\n${ranges}`;
      const known = answers.get(rules) ?? new Map<string, WorkdayCheck>();
      let answer = known.get(key);
      if (!answer) {
        const blackouts = [
          ...blackoutsOf(undefined, rules),
          ...inField('blackout_ranges', () => parseRanges(ranges, zone)),
        ];
        answer = inField('date', () => checkWorkday(date, zone, calendar, blackouts));
        if (known.size === MAX_CACHED) known.clear();
        answers.set(rules, known.set(key, answer));
      }
      return answer;
    },
  }),
  route({
    method: 'GET',
    path: '/api/calendar',
    summary: "A year's holidays, this year's by default",
    returns:
      'year; known, which is false without official data; projected; holidays; weekend; workdays from the manifest; and the names of all calendars',
    reply: reply.shape<CalendarYear>('CalendarYear', {
      year: reply.count,
      known: reply.flag,
      projected: reply.flag,
      holidays: z.array(reply.holiday),
      weekend: reply.weekdays,
      workdays: z.array(reply.date),
      calendars: z.array(reply.text),
    }),
    input: map({
      year: z.optional(matching(/^(19[7-9]|2[01]\d)\d$/, 'a year from 1970 to 2199')),
      calendar: NAME,
    }),
    handle({ rules: { calendars, settings }, now }, query): CalendarYear {
      const calendar = findCalendar(calendars, query.calendar);
      const year = Number(query.year ?? dateAt(now, settings.site.timezone).slice(0, 4));
      return {
        year,
        known: coverageOf(calendar, year) === 'known',
        projected: coverageOf(calendar, year) === 'projected',
        holidays: holidaysIn(calendar, year),
        weekend: calendar.weekend,
        workdays: workdaysIn(calendar, year),
        calendars: [...calendars.keys()],
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/moves',
    summary: "The runs that a calendar moves in a month, this month's by default",
    returns: 'A list of slots, each with the time that it is due',
    reply: z.array(reply.movedSlot),
    input: map(MONTH_FIELDS),
    async handle({ store, rules, now }, query) {
      const month = query.month ?? thisMonth(rules, now);
      const moves: MovedSlot[] = [];
      for (const job of jobsOfCalendar(rules, query.calendar).filter(({ move }) => move)) {
        const slots = await slotsOfMonth(store.sql, { job, rules, now }, monthIn(month, job.timezone));
        for (const { job_name, scheduled_at, due_at } of slots.filter(isMovedCall))
          moves.push({ job_name, scheduled_at, due_at });
      }
      return moves;
    },
  }),
  route({
    method: 'GET',
    path: '/api/slots',
    summary: "A month's slots of weekly and monthly jobs, and the slots of other jobs that move",
    returns: 'The slots by due time, each with the state of its run, or with why it will be skipped',
    reply: reply.shape<MonthSlots>('MonthSlots', { slots: z.array(reply.monthSlot), more_jobs: reply.count }),
    input: map({ ...MONTH_FIELDS, q: NAME }),
    async handle({ store, rules, now }, query): Promise<MonthSlots> {
      const month = monthIn(query.month ?? thisMonth(rules, now), rules.settings.site.timezone);
      const found = query.q
        ? searchJobs(rules.settings.jobs, query.q)
        : jobsOfCalendar(rules, query.calendar);
      const jobs = found.filter((job) => job.enabled && (isRare(job) || job.move));
      const slots: MonthSlot[] = [];
      for (const job of jobs.slice(0, MOST_JOBS)) {
        const own = await slotsOfMonth(store.sql, { job, rules, now }, month);
        slots.push(...(isRare(job) ? own : own.filter(isMovedCall)));
      }
      return {
        slots: slots.sort((a, b) => Date.parse(a.due_at) - Date.parse(b.due_at)),
        more_jobs: Math.max(0, jobs.length - MOST_JOBS),
      };
    },
  }),
];

function thisMonth({ settings }: Rules, now: number): string {
  return dateAt(now, settings.site.timezone).slice(0, 7);
}

function jobsOfCalendar(rules: Rules, name: string | undefined): Job[] {
  const calendar = findCalendar(rules.calendars, name);
  return rules.settings.jobs.filter((job) => job.enabled && calendarOf(job, rules) === calendar);
}

function isMovedCall({ scheduled_at, due_at, is_wanted }: MonthSlot): boolean {
  return is_wanted && scheduled_at !== due_at;
}

/** JSON, or `START..END,...`. */
function parseRanges(typed: string, zone: string): Blackout[] {
  if (!typed.trimStart().startsWith('['))
    return typed
      .split(',')
      .filter(Boolean)
      .map((range) => parseRange(range, zone));
  let ranges: unknown;
  try {
    ranges = JSON.parse(typed);
  } catch {
    throw new InputError('expected a JSON list of { start, end }, or START..END,...');
  }
  return validated(list(blackoutSchema), ranges, 'it').map((range) => parseBlackout(range, zone));
}
