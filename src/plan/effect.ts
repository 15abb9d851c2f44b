/** What an edit does to a job's runs, found by asking for the forecast under each manifest. */
import { covers, type Interval, intervalOf } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import { type JobState, NEW_JOB } from '../record/cursor.ts';
import { slotsOf } from '../record/span.ts';
import { reachOfPeriod } from '../schedule/cadence.ts';
import { countSlots, isMadeUnder } from '../schedule/slots.ts';
import { endOfDay, startOfDay } from '../time/zone.ts';
import { caughtUp, forecast } from './preview.ts';
import { blackoutsOf, closureOfDay, type Rules } from './rules.ts';
import { cursorFrom } from './start.ts';

/** A job under one of the two manifests. */
export interface Side {
  job: Job;
  rules: Rules;
}

/** The lists have due times. */
export interface Effect {
  gained: number[];
  lost: number[];
  /** Slots of the new schedule whose day, week or month has had its slot. */
  superseded: number[];
  /** Slots of the old schedule that still run. */
  kept: number[];
  /** Set when a schedule has too many slots to compare them all: how far they were compared. */
  cutAt: number | undefined;
  /** Set when the edit doubles today's only run, or takes all of today's runs. */
  today: 'twice' | 'not-at-all' | undefined;
}

type Coming = Pick<Effect, 'superseded' | 'kept' | 'cutAt'> & { calls: number[] };

/** A minutely job's slots in 35 days, with room to spare. */
const MAX_SLOTS = 60_000;

/** `span` starts now. A side is absent for a job that is added or removed. */
export function effectOf(
  before: Side | undefined,
  after: Side | undefined,
  stored: JobState,
  span: Interval,
): Effect {
  const days = before && after ? daysThatDiffer(before, after, span) : undefined;
  const effect: Effect = {
    gained: [],
    lost: [],
    superseded: [],
    kept: [],
    cutAt: undefined,
    today: undefined,
  };
  if (days?.length === 0) return effect;
  const past = before ? pastOf(before, stored, span.from) : NEW_JOB;
  for (const part of days ?? [span]) {
    const state = days ? NEW_JOB : past;
    const old = comingIn(before, part, state);
    const next = comingIn(after, part, state);
    const end = Math.min(old.cutAt ?? Infinity, next.cutAt ?? Infinity);
    effect.gained = effect.gained.concat(without(next.calls, old.calls, end));
    effect.lost = effect.lost.concat(without(old.calls, next.calls, end));
    effect.superseded.push(...without(next.superseded, old.superseded, end));
    effect.kept.push(...without(next.kept, old.kept, end));
    if (end < Infinity) return { ...effect, cutAt: end };
  }
  return before && after ? { ...effect, today: effectOnToday(before, after, past, span.from) } : effect;
}

/** The job's past under the old manifest, in which every due slot has run. Without a store, that is by its schedule. */
function pastOf(side: Side, stored: JobState, now: number): JobState {
  const { job, rules } = side;
  const isKnown = stored.cursor?.isEnabled && isMadeUnder(stored.cursor, job);
  const since = Math.min(now - reachOfPeriod(job.schedule), startOfDay(now, job.timezone));
  const known = isKnown ? stored : { cursor: cursorFrom(job, since, rules), runs: [] };
  const { cursor, runs } = caughtUp({ ...side, state: known, now }).state;
  return { cursor, runs: runs.map((run) => (run.state === 'pending' ? { ...run, state: 'passed' } : run)) };
}

/** Undefined unless the job has the same slots on both sides, so that only a day's rules can tell them apart. */
function daysThatDiffer(before: Side, after: Side, span: Interval): Interval[] | undefined {
  const { timezone, move, after: upstream } = after.job;
  if (move || upstream.length > 0 || timingOf(before) !== timingOf(after)) return undefined;
  const days: Interval[] = [];
  for (let from = span.from; from < span.until; from = endOfDay(from, timezone)) {
    const day = { from, until: Math.min(span.until, endOfDay(from, timezone)) };
    if (obstaclesOn(before, day) !== obstaclesOn(after, day)) days.push(day);
  }
  return days;
}

function timingOf({ job, rules: { settings } }: Side): string {
  const { schedule, timezone, hours, move, after, enabled, destructive } = job;
  return JSON.stringify([
    schedule.text,
    timezone,
    hours,
    move,
    after,
    enabled,
    destructive,
    settings.enabled,
  ]);
}

function obstaclesOn({ job, rules }: Side, day: Interval): string {
  if (closureOfDay(job, day.from, rules)) return 'closed';
  const intervals = blackoutsOf(job, rules).map((blackout) => intervalOf(blackout, job.timezone));
  return JSON.stringify(intervals.filter(({ from, until }) => from < day.until && until > day.from));
}

/** Only for a job with at most 24 slots a day. */
function effectOnToday(before: Side, after: Side, past: JobState, now: number): Effect['today'] {
  const { timezone } = before.job;
  const day = { from: startOfDay(now, timezone), until: endOfDay(now, timezone) };
  if ([before, after].some(({ job }) => countSlots(job, day.from - 1, day.until - 1) > 24)) return undefined;
  const done = past.runs
    .filter(({ isWanted, state }) => isWanted && state !== 'skipped')
    .flatMap((run) => [...slotsOf(run)].filter(({ due }) => covers(day, due)));
  const countWith = (side: Side) => done.length + comingIn(side, { ...day, from: now }, past).calls.length;
  const oldCount = countWith(before);
  const newCount = countWith(after);
  if (oldCount > 0 && newCount === 0) return 'not-at-all';
  const isOnceADay = comingIn(after, day, NEW_JOB).calls.length === 1;
  return oldCount === 1 && newCount === 2 && isOnceADay ? 'twice' : undefined;
}

function comingIn(side: Side | undefined, { from, until }: Interval, state: JobState): Coming {
  const coming: Coming = { calls: [], superseded: [], kept: [], cutAt: undefined };
  let count = 0;
  for (const each of side ? forecast({ ...side, state, now: state.cursor ? from : from - 1 }) : []) {
    const { due } = each.slot;
    if (due >= until || (each.kind === 'skip' && each.reason === 'disabled')) break;
    if (++count > MAX_SLOTS) return { ...coming, cutAt: due };
    if (each.kind !== 'skip') coming.calls.push(due);
    if (each.kind !== 'skip' && each.isKept) coming.kept.push(due);
    if (each.kind === 'skip' && each.reason === 'superseded') coming.superseded.push(due);
  }
  return coming;
}

function without(all: number[], others: number[], end: number): number[] {
  const shared = new Set(others);
  return all.filter((due) => due < end && !shared.has(due));
}
