/** What an edit does to a job's runs, found by asking for the forecast under each manifest. */
import { covers, type Interval, intervalOf } from '../calendar/blackout.ts';
import { whyClosed } from '../calendar/open-day.ts';
import type { Job } from '../manifest/manifest.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { countSlots } from '../schedule/slots.ts';
import { floorTo, MINUTE } from '../time/duration.ts';
import { addDays, dateAt, startOfDate } from '../time/zone.ts';
import { forecast } from './preview.ts';
import { blackoutsOf, calendarOf, policyOf, type Rules } from './rules.ts';

/** A job under one of the two manifests. */
export interface Side {
  job: Job;
  rules: Rules;
}

export interface Effect {
  /** Due times. */
  gained: number[];
  lost: number[];
  /** Set when a schedule has too many slots to compare them all: how far they were. */
  cutAt: number | undefined;
  today: 'twice' | 'not-at-all' | undefined;
}

/** A minutely job's slots in 35 days, with room to spare. */
const MAX_SLOTS = 60_000;

/** `span` starts now. A side is absent for a job that is added or removed. */
export function effectOf(
  before: Side | undefined,
  after: Side | undefined,
  state: JobState,
  span: Interval,
): Effect {
  const days = before && after ? daysThatDiffer(before, after, span) : undefined;
  const effect: Effect = { gained: [], lost: [], cutAt: undefined, today: undefined };
  for (const part of days ?? [span]) {
    // Only a slot that moves can have been judged ahead of its time.
    const [old, next] = [before, after].map((side) => runsIn(side, part, side?.job.move ? state : NEW_JOB));
    const end = Math.min(old?.cutAt ?? Infinity, next?.cutAt ?? Infinity);
    effect.gained = effect.gained.concat(without(next?.due, old?.due, end));
    effect.lost = effect.lost.concat(without(old?.due, next?.due, end));
    if (end < Infinity) return { ...effect, cutAt: end };
  }
  return before && after && days?.length !== 0
    ? { ...effect, today: today(before, after, span.from) }
    : effect;
}

/** Undefined unless the job has the same slots on both sides, so that only a day's rules can tell them apart. */
function daysThatDiffer(before: Side, after: Side, span: Interval): Interval[] | undefined {
  const { timezone, move } = after.job;
  if (move || timingOf(before) !== timingOf(after)) return undefined;
  const days: Interval[] = [];
  for (let date = dateAt(span.from, timezone), from = span.from; from < span.until; date = addDays(date, 1)) {
    const day = { from, until: Math.min(span.until, startOfDate(addDays(date, 1), timezone)) };
    if (obstaclesOn(before, date, day) !== obstaclesOn(after, date, day)) days.push(day);
    from = day.until;
  }
  return days;
}

function timingOf({ job, rules: { settings } }: Side): string {
  return JSON.stringify([
    job.schedule.text,
    job.timezone,
    job.move,
    job.enabled,
    job.destructive,
    settings.enabled,
  ]);
}

function obstaclesOn({ job, rules }: Side, date: string, day: Interval): string {
  if (whyClosed(policyOf(job, rules), calendarOf(job, rules), date)) return 'closed';
  const intervals = blackoutsOf(job, rules).map((blackout) => intervalOf(blackout, job.timezone));
  return JSON.stringify(intervals.filter(({ from, until }) => from < day.until && until > day.from));
}

/** An edit starts a job's schedule anew at this minute, and what has run today does not count. */
function today(before: Side, after: Side, now: number): Effect['today'] {
  const { timezone } = before.job;
  const date = dateAt(now, timezone);
  const day = { from: startOfDate(date, timezone), until: startOfDate(addDays(date, 1), timezone) };
  if ([before, after].some(({ job }) => countSlots(job, day.from - 1, day.until - 1) > 24)) return undefined;
  const [old = [], next = []] = [before, after].map((side) => runsIn(side, day, NEW_JOB)?.due);
  const rest = { from: floorTo(now, MINUTE), until: day.until };
  const runs = new Set([...old.filter((due) => due <= now), ...next.filter((due) => covers(rest, due))]);
  if (runs.size === 0 && old.length > 0) return 'not-at-all';
  return runs.size === 2 && old.length === 1 && next.length === 1 ? 'twice' : undefined;
}

function runsIn(side: Side | undefined, { from, until }: Interval, state: JobState) {
  if (!side) return undefined;
  const due: number[] = [];
  let count = 0;
  for (const verdict of forecast(side.job, state, side.rules, from - 1)) {
    if (verdict.slot.due >= until || (verdict.kind === 'skip' && verdict.reason === 'disabled')) break;
    if (++count > MAX_SLOTS) return { due, cutAt: verdict.slot.due };
    if (verdict.kind !== 'skip') due.push(verdict.slot.due);
  }
  return { due, cutAt: undefined };
}

function without(all: number[] = [], others: number[] = [], end: number): number[] {
  const shared = new Set(others);
  return all.filter((due) => due < end && !shared.has(due));
}
