import * as z from 'zod/mini';
import { type Blackout, parseBlackout, parseRange } from '../../calendar/blackout.ts';
import { coverageOf, findCalendar, type Holiday, holidaysIn, workdaysIn } from '../../calendar/holidays.ts';
import { parseCountry, type Verdict, verdictOn } from '../../calendar/verdict.ts';
import type { Weekday } from '../../calendar/weekdays.ts';
import { InputError, inField } from '../../errors/expected.ts';
import { blackoutSchema } from '../../manifest/schema.ts';
import { list, map, matching, parsed, text } from '../../manifest/values.ts';
import { blackoutsOf, calendarOf, type Rules } from '../../plan/rules.ts';
import { dateAt, parseZone } from '../../time/zone.ts';
import { movesIn } from '../../views/moves.ts';
import { route, validated } from '../route.ts';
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

const MAX_CACHED = 1000;

/** By the rules that they were reached under, so that a new blackout, sync or edit starts afresh. */
const verdicts = new WeakMap<Rules, Map<string, Verdict>>();

export const WORKDAY_ROUTES = [
  route({
    method: 'GET',
    path: '/api/workday/check',
    summary: 'Whether work runs on a date, today by default',
    returns: 'date, country, timezone, is_workday, is_blackout, should_run and reason',
    reply: reply.verdict,
    input: map({
      date: z.optional(text(64)),
      timezone: z.optional(parsed('a time zone', parseZone)),
      country: z.optional(parsed('KR or none', parseCountry)),
      calendar: z.optional(text(128)),
      blackout_ranges: z.optional(text(8000)),
    }),
    async handle({ snapshot, now }, query) {
      const { rules } = await snapshot.open;
      const zone = query.timezone ?? rules.settings.site.timezone;
      const [date, ranges] = [query.date ?? dateAt(now, zone), query.blackout_ranges ?? ''];
      const calendar = findCalendar(rules.calendars, query.calendar);
      if (query.country && query.country !== calendar.country) {
        throw new InputError(
          `country: expected ${calendar.country}, as the calendar ${calendar.name} has`,
          'country',
        );
      }
      const key = `${calendar.name}\n${date}\n${zone}\n${ranges}`;
      const known = verdicts.get(rules) ?? new Map<string, Verdict>();
      let verdict = known.get(key);
      if (!verdict) {
        const blackouts = [
          ...blackoutsOf(undefined, rules),
          ...inField('blackout_ranges', () => parseRanges(ranges, zone)),
        ];
        verdict = inField('date', () => verdictOn(date, zone, calendar, blackouts));
        if (known.size === MAX_CACHED) known.clear();
        verdicts.set(rules, known.set(key, verdict));
      }
      return verdict;
    },
  }),
  route({
    method: 'GET',
    path: '/api/calendar',
    summary: "A year's holidays, this year's by default",
    returns:
      'year; known, which is false without official data; projected; holidays; weekend; workdays from the manifest; and the names of all calendars',
    reply: reply.shape<CalendarYear>('CalendarYear', {
      ...{ year: reply.count, known: reply.flag, projected: reply.flag, holidays: z.array(reply.holiday) },
      ...{ weekend: reply.weekdays, workdays: z.array(reply.date), calendars: z.array(reply.text) },
    }),
    input: map({
      year: z.optional(matching(/^(19[7-9]|2[01]\d)\d$/, 'a year from 1970 to 2199')),
      calendar: z.optional(text(128)),
    }),
    async handle({ snapshot, now }, query): Promise<CalendarYear> {
      const { calendars, settings } = (await snapshot.open).rules;
      const calendar = findCalendar(calendars, query.calendar);
      const year = Number(query.year ?? dateAt(now, settings.site.timezone).slice(0, 4));
      const workdays = workdaysIn(calendar, year);
      return {
        year,
        known: coverageOf(calendar, year) === 'known',
        projected: coverageOf(calendar, year) === 'projected',
        holidays: holidaysIn(calendar, year),
        weekend: calendar.weekend,
        workdays,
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
    input: map({
      month: z.optional(matching(/^(19[7-9]|2[01]\d)\d-(0[1-9]|1[0-2])$/, 'a month such as 2027-02')),
      calendar: z.optional(text(128)),
    }),
    async handle({ snapshot, now }, query) {
      const { store, rules } = await snapshot.open;
      const { jobs, site } = rules.settings;
      const calendar = findCalendar(rules.calendars, query.calendar);
      const own = jobs.filter((job) => calendarOf(job, rules) === calendar);
      return movesIn(store.sql, own, rules, query.month ?? dateAt(now, site.timezone).slice(0, 7));
    },
  }),
];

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
