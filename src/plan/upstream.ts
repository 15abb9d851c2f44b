/** `after`: whether the jobs that a slot depends on have passed. */

import { whyClosed } from '../calendar/open-day.ts';
import { type Job, upstreamOf } from '../manifest/manifest.ts';
import type { JobState, Passing, Upstream } from '../record/job-state.ts';
import type { Slot } from '../record/slot.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import { lastDueBy } from './due.ts';
import { calendarOf, policyOf, type Rules } from './rules.ts';

export interface Unmet {
  /** The jobs that have not passed. */
  jobs: Job[];
  /** Whether the calendar skipped one of them that day, so that there is nothing to wait for. */
  isClosed: boolean;
  cause: string;
}

/** The closed days of a chain are found once, and not again for each of its jobs. */
const closures = new WeakMap<Rules, Map<string, string | undefined>>();

/** Without `known`, and for slots that it does not reach, a job is taken to pass unless the calendar skips it. */
export function findUnmet(
  job: Job,
  slot: Slot,
  known: Upstream | undefined,
  rules: Rules,
): Unmet | undefined {
  const unmet = upstreamOf(rules.settings, job).flatMap((other) => {
    const latest = lastDueBy(other, slot.due, rules);
    if (known?.passings.get(other.id)?.some((passing) => serves(passing, latest, slot))) return [];
    const closure = latest && closureOnDayOf(job, slot, other, latest, rules);
    const isForeseen = !known || (latest !== undefined && latest.due > known.upTo);
    return isForeseen && !closure ? [] : [{ other, latest, closure }];
  });
  const first = unmet.find(({ closure }) => closure) ?? unmet[0];
  if (!first) return undefined;
  const { other, latest, closure } = first;
  const which = latest ? ` its slot of ${formatInstant(latest.due, other.timezone)}` : '';
  return {
    jobs: unmet.map((each) => each.other),
    isClosed: closure !== undefined,
    cause: closure
      ? `${other.name} does not run that day: ${closure}`
      : `${other.name} has not passed${which}`,
  };
}

/** By its due time too, since a merged slot follows its call, and a calendar may have changed since. */
function serves({ at, due }: Passing, latest: Slot | undefined, dependent: Slot): boolean {
  if (at === null) return due >= (latest?.due ?? 0);
  return latest !== undefined && (at === latest.at || (due >= latest.due && due <= dependent.due));
}

function closureOnDayOf(job: Job, slot: Slot, other: Job, latest: Slot, rules: Rules): string | undefined {
  if (dateAt(latest.due, job.timezone) !== dateAt(slot.due, job.timezone)) return undefined;
  const known = closures.get(rules) ?? new Map<string, string | undefined>();
  const key = `${other.id} ${latest.at}`;
  if (!known.has(key)) closures.set(rules, known.set(key, closureOf(other, latest, rules)));
  return known.get(key);
}

/** A job that is skipped because the calendar skips the one before it counts as skipped by the calendar. */
function closureOf(job: Job, slot: Slot, rules: Rules): string | undefined {
  const own = whyClosed(policyOf(job, rules), calendarOf(job, rules), dateAt(slot.due, job.timezone));
  if (own) return own.cause;
  for (const other of upstreamOf(rules.settings, job)) {
    const latest = lastDueBy(other, slot.due, rules);
    const closure = latest && closureOnDayOf(job, slot, other, latest, rules);
    if (closure) return closure;
  }
  return undefined;
}

/** The state with passings that the store does not have yet, by job id. */
export function withPassings(state: JobState, fresh: Map<string, Passing[]>): JobState {
  if (!state.upstream) return state;
  const passings = new Map(state.upstream.passings);
  for (const [id, known] of passings) passings.set(id, [...known, ...(fresh.get(id) ?? [])]);
  return { ...state, upstream: { ...state.upstream, passings } };
}
