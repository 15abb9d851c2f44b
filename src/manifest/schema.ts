/** The manifest as it is typed. */

import * as z from 'zod/mini';
import { parseHours } from '../calendar/hours.ts';
import { parseWeekdays } from '../calendar/weekdays.ts';
import { parseCountry } from '../calendar/workday.ts';
import { parseBaseUrl } from '../env/urls.ts';
import { GUARD_PATH } from '../http/guard-wire.ts';
import { parseSchedule, type Schedule } from '../schedule/schedule.ts';
import { parseDuration } from '../time/duration.ts';
import { parseInstant } from '../time/moment.ts';
import { DEFAULT_ZONE, parseZone } from '../time/zone.ts';
import { calendarSchema, calendarsSchema, moveKeys } from './calendar-schema.ts';
import { alertSchema, channelsSchema } from './channels-schema.ts';
import { expectSchema } from './expect.ts';
import { paramsSchema } from './params.ts';
import { requestKeys, secretsSchema } from './request-keys.ts';
import {
  choice,
  expecting,
  flag,
  integer,
  list,
  map,
  matching,
  maybe,
  parsed,
  refined,
  text,
  timeLimit,
} from './values.ts';

export const MAX_JOBS = 10_000;
export const MAX_LANES = 64;

export const NAME = /^[\p{L}\p{M}\p{N}._-]{1,128}$/u;

// macOS saves Korean as separate jamo, which must name the same job as the composed syllables.
const name = refined(matching(NAME, 'up to 128 letters, digits, . _ or -'), (value) => value.normalize());
const zone = parsed('a time zone', parseZone);
const duration = parsed('a duration with its unit, such as 45s', parseDuration);
const moment = parsed('a date or a time', (value) => {
  parseInstant(value, DEFAULT_ZONE);
  return value;
});

export const modeSchema = choice('workday', 'always');
export const daysSchema = refined(list(text(64)), parseWeekdays);
export const blackoutSchema = map({ start: moment, end: maybe(moment), note: maybe(text(1000)) });

const retentionDays = maybe(integer(1, 36_500));

const jobDefaults = {
  description: maybe(text(1000)),
  type: maybe(text(64)),
  base_url: maybe(parsed('a loopback URL', parseBaseUrl)),
  ...requestKeys,
  params: maybe(paramsSchema),
  expect: maybe(expectSchema),
  lane: maybe(matching(/^[a-z0-9_-]{1,64}$/, 'up to 64 of a-z, 0-9, _ and -')),
  enabled: maybe(flag),
  destructive: maybe(flag),
  guarded: maybe(flag),
  idempotent: maybe(flag),
  every_slot: maybe(flag),
  history: maybe(map({ retention_days: retentionDays })),
  timeout: maybe(timeLimit),
  retries: maybe(integer(0, 100)),
  alert: maybe(alertSchema),
  misfire: maybe(
    map({
      policy: maybe(choice('run-once', 'run-all', 'skip')),
      threshold: maybe(duration),
      window: maybe(duration),
    }),
  ),
  schedule_policy: maybe(
    map({
      mode: maybe(modeSchema),
      country: maybe(parsed('KR', parseCountry)),
      timezone: maybe(zone),
      days: maybe(daysSchema),
      hours: maybe(
        parsed('hours in quotes, such as "08:00-21:00"', (value) => parseHours(value) ?? 'all-day'),
      ),
      ...moveKeys,
      blackout_ranges: maybe(list(blackoutSchema)),
    }),
  ),
};

const job = map({
  name,
  id: maybe(name),
  schedule: parsed('a schedule in quotes', parseScheduleOnce),
  path: matching(
    /^\/(?!\/)[^\\#\s\p{Cc}]{0,4000}$/u,
    'a path with one leading / and no backslash, # or blank',
  ),
  async: maybe(map({ deadline: timeLimit }, expecting('a map such as { deadline: 2h }'))),
  after: maybe(z.union([list(name), name], expecting('a list of job names'))),
  ...jobDefaults,
});

export const manifestSchema = map({
  $schema: maybe(text(4000)),
  version: maybe(z.literal(1, expecting('1, the only version that this release reads'))),
  name: maybe(name),
  environment: maybe(choice('development', 'production')),
  enabled: maybe(flag),
  alerts: maybe(flag),
  channels: maybe(channelsSchema),
  timezone: maybe(zone),
  env_file: maybe(text(4000)),
  runtime_dir: maybe(text(4000)),
  lock: maybe(choice('flock', 'lockfile')),
  max_parallel: maybe(integer(1, 1000)),
  history: maybe(map({ enabled: maybe(flag), retention_days: retentionDays })),
  blackout_ranges: maybe(list(blackoutSchema)),
  calendar: maybe(calendarSchema),
  calendars: maybe(calendarsSchema),
  fence: maybe(
    map({
      held_by: choice('api', 'dispatcher'),
      // MySQL's limit; MariaDB allows more.
      lock_name: matching(/^.{1,64}$/u, 'a lock name of 1 to 64 characters'),
      synthetic_roots_sql: matching(/\S/, 'a query that counts the synthetic roots'),
    }),
  ),
  guard: maybe(map({ path: maybe(matching(GUARD_PATH, 'a path such as /_dispatch, with no / at its end')) })),
  secrets: maybe(secretsSchema),
  defaults: maybe(map(jobDefaults)),
  jobs: z.array(job, expecting('a list of jobs')),
});

export type TypedManifest = z.output<typeof manifestSchema>;
export type TypedJob = z.output<typeof job>;

/** Large manifests repeat a few schedules many times. */
const schedules = new Map<string, Schedule>();

function parseScheduleOnce(value: string): Schedule {
  const schedule = schedules.get(value) ?? parseSchedule(value);
  schedules.set(value, schedule);
  return schedule;
}
