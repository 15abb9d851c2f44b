/** Turns the manifest as typed into one with every default filled in. */
import { type Blackout, parseBlackout } from '../calendar/blackout.ts';
import { type Calendar, DEFAULT_CALENDAR } from '../calendar/holidays.ts';
import type { Hours } from '../calendar/hours.ts';
import type { Policy } from '../calendar/open-day.ts';
import type { Move } from '../calendar/roll.ts';
import { NotFoundError } from '../errors/expected.ts';
import { didYouMean } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import { DEFAULT_GUARD_PATH } from '../http/guard-wire.ts';
import { cadenceOf } from '../schedule/cadence.ts';
import type { Timetable } from '../schedule/slots.ts';
import { DAY, MINUTE } from '../time/duration.ts';
import { completeAlert, completeChannels, type DeclaredChannel, type JobAlert } from './channels.ts';
import type { Expectation } from './expect.ts';
import {
  DEFAULT_RETENTION,
  defaultMode,
  defaultRetention,
  defaultRoll,
  defaultWindow,
} from './job-defaults.ts';
import type { DeclaredParams } from './params.ts';
import type { JobRequest } from './request.ts';
import { completeRequest } from './request-keys.ts';
import type { TypedJob, TypedManifest } from './schema.ts';
import { longestWaits, namesAfter } from './waits.ts';

export const DEFAULT_TIMEOUT = 5 * MINUTE;

export interface Job extends Timetable, JobRequest {
  /** Its identity in the store and in its idempotency key. */
  id: string;
  name: string;
  description: string;
  type: string;
  baseUrl: string | undefined;
  params: DeclaredParams;
  expect: Expectation;
  /** Set when a 202 means that it has started: how long it may then take. */
  async: { deadline: number } | undefined;
  lane: string;
  enabled: boolean;
  destructive: boolean;
  /** Set when it is called through a guard: the path of that guard's own routes. */
  guardPath: string | undefined;
  idempotent: boolean;
  timeout: number;
  retries: number;
  alert: JobAlert;
  /** How late a slot may still run: the misfire policy, threshold and window come down to this. */
  maxLateness: number;
  /** Whether every slot within that runs, and not only the latest. */
  runsAll: boolean;
  /** Whether each slot that fails or is lost stays a problem by itself. Otherwise a later PASS covers it. */
  everySlot: boolean;
  /** How long its history lasts. */
  retention: number;
  /** The names of the jobs that must have passed first. */
  after: string[];
  policy: Policy;
  /** Undefined when a call may start at any time of day. */
  hours: Hours | undefined;
  /** The name of one of the manifest's calendars. */
  calendar: string;
  /** How its slots move to open days, if they do. */
  move: Move | undefined;
  /** Whether the manifest gives it a `roll`, even if that is `none`. */
  namesRoll: boolean;
  blackouts: Blackout[];
  /** Whether they are written for this job, and not in `defaults`. */
  namesBlackouts: boolean;
}

export interface Manifest {
  enabled: boolean;
  /** Whether production is refused without an alert channel or a heartbeat. */
  needsAlerts: boolean;
  channels: DeclaredChannel[];
  maxParallel: number;
  /** `retention` is for what belongs to no job. */
  history: { enabled: boolean; retention: number; isRetentionWritten: boolean };
  blackouts: Blackout[];
  calendars: ReadonlyMap<string, Calendar>;
  fence: { heldBy: 'api' | 'dispatcher'; lockName: string; syntheticRootsSql: string } | undefined;
  /** The variables whose values are filled into requests. */
  secrets: string[];
  jobs: Job[];
}

export function completeManifest(
  typed: TypedManifest,
  zone: string,
  calendars: Manifest['calendars'],
): Manifest {
  const { history, fence } = typed;
  const waits = longestWaits(typed.jobs);
  return {
    enabled: typed.enabled ?? true,
    needsAlerts: typed.alerts ?? true,
    channels: completeChannels(typed.channels),
    maxParallel: typed.max_parallel ?? 8,
    history: {
      enabled: history?.enabled ?? true,
      retention: history?.retention_days ? history.retention_days * DAY : DEFAULT_RETENTION,
      isRetentionWritten: history?.retention_days != null,
    },
    blackouts: (typed.blackout_ranges ?? []).map((range) => parseBlackout(range, zone)),
    calendars,
    fence: fence
      ? { heldBy: fence.held_by, lockName: fence.lock_name, syntheticRootsSql: fence.synthetic_roots_sql }
      : undefined,
    secrets: typed.secrets ?? [],
    jobs: typed.jobs.map((job) => completeJob(job, typed, zone, calendars, waits.get(job.name) ?? 0)),
  };
}

export function findJob({ jobs }: Manifest, name: string): Job {
  const job = jobs.find((each) => each.name === name.normalize());
  if (job) return job;
  const names = jobs.map((each) => each.name);
  throw new NotFoundError(`The manifest has no job ${quote(name)}.${didYouMean(name, names)}`, 'job');
}

const byId = new WeakMap<Job[], Map<string, Job>>();

export function jobWithId({ jobs }: Manifest, id: string | undefined): Job | undefined {
  if (id === undefined) return undefined;
  const known = byId.get(jobs) ?? new Map(jobs.map((job) => [job.id, job]));
  byId.set(jobs, known);
  return known.get(id);
}

const byName = new WeakMap<Job[], Map<string, Job>>();

/** The jobs that one waits for. */
export function upstreamOf({ jobs }: Manifest, { after }: Job): Job[] {
  if (after.length === 0) return [];
  const named = byName.get(jobs) ?? new Map(jobs.map((job) => [job.name, job]));
  byName.set(jobs, named);
  return after.map((name) => named.get(name)).filter((job) => job !== undefined);
}

/** The named jobs, in manifest order. */
export function chosenJobs(manifest: Manifest, names: string[]): Job[] {
  const chosen = new Set(names.map((name) => findJob(manifest, name)));
  return manifest.jobs.filter((job) => chosen.has(job));
}

/** Joined as text, since resolving a path against a base can change the host. Only a preview has no base. */
export function urlOf(job: Job, defaultBase = 'http://localhost'): URL {
  return new URL((job.baseUrl ?? defaultBase) + job.path);
}

export function lanesOf(jobs: Job[]): string[] {
  return [...new Set(jobs.map((job) => job.lane))];
}

function completeJob(
  own: TypedJob,
  typed: TypedManifest,
  zone: string,
  calendars: Manifest['calendars'],
  longestWait: number,
): Job {
  const defaults: Partial<TypedJob> = typed.defaults ?? {};
  const job = merge(defaults, own);
  const expect = merge(defaults.expect, own.expect);
  const misfire = merge(defaults.misfire, own.misfire);
  const { schedule } = own;
  const policy = typedPolicyOf(own, typed);
  const timezone = policy.timezone ?? zone;
  const threshold = misfire.threshold ?? MINUTE;
  const window = misfire.window ?? defaultWindow(schedule) + longestWait;
  const calendar = policy.calendar?.normalize() ?? DEFAULT_CALENDAR.name;
  const roll = policy.roll ?? defaultRoll(schedule);
  const writesRoll = policy.roll !== undefined && policy.roll !== 'none';
  const retentionDays = merge(defaults.history, own.history).retention_days ?? typed.history?.retention_days;
  return {
    id: own.id ?? own.name,
    name: own.name,
    schedule,
    timezone,
    description: job.description ?? '',
    type: job.type ?? 'http',
    baseUrl: job.base_url,
    ...completeRequest(own.path, own, defaults),
    params: { ...defaults.params, ...own.params },
    expect: { status: expect.status, bodyContains: expect.body_contains, result: expect.result ?? {} },
    async: own.async ?? undefined,
    lane: job.lane ?? 'main',
    enabled: job.enabled ?? true,
    destructive: job.destructive ?? false,
    guardPath: typed.guard && job.guarded !== false ? (typed.guard.path ?? DEFAULT_GUARD_PATH) : undefined,
    idempotent: job.idempotent ?? false,
    timeout: job.timeout ?? DEFAULT_TIMEOUT,
    retries: job.retries ?? 3,
    alert: completeAlert(merge(defaults.alert, own.alert)),
    maxLateness: misfire.policy === 'skip' ? threshold : Math.max(threshold, window),
    runsAll: misfire.policy === 'run-all',
    everySlot: job.every_slot ?? (misfire.policy === 'run-all' || cadenceOf(schedule) !== undefined),
    retention: retentionDays ? retentionDays * DAY : defaultRetention(schedule),
    after: namesAfter(own),
    policy: {
      mode: policy.mode ?? defaultMode(schedule, calendars.get(calendar), writesRoll),
      days: policy.days ?? null,
    },
    hours: policy.hours === 'all-day' ? undefined : policy.hours,
    calendar,
    move: roll === 'none' ? undefined : { roll, offset: policy.offset ?? 0 },
    namesRoll: policy.roll !== undefined,
    blackouts: (policy.blackout_ranges ?? []).map((range) => parseBlackout(range, timezone)),
    namesBlackouts: own.schedule_policy?.blackout_ranges != null,
  };
}

/** A job's `schedule_policy`, with what it inherits from `defaults`. */
export function typedPolicyOf({ schedule, schedule_policy: own }: TypedJob, { defaults }: TypedManifest) {
  const inherited = { ...defaults?.schedule_policy };
  // Whoever names a date, or runs a job by hand, means that day. So only the job's own weekday policy holds for it.
  if (schedule.kind !== 'repeating')
    Object.assign(inherited, { mode: null, days: null, roll: null, offset: null });
  // An offset counts from where a roll ends.
  if (own?.roll === 'none') inherited.offset = null;
  return merge(inherited, own);
}

type Merged<T> = { [Key in keyof T]?: NonNullable<T[Key]> };

/** A key that is left empty counts as absent. */
function merge<T extends object>(base: Partial<T> | null | undefined, own: T | null | undefined): Merged<T> {
  const merged: Record<string, unknown> = {};
  for (const part of [base, own]) {
    for (const [key, value] of Object.entries(part ?? {})) if (value != null) merged[key] = value;
  }
  return merged as Merged<T>;
}
