import { intervalOf } from '../calendar/blackout.ts';
import type { Job } from '../config/manifest.ts';
import { nextSlot, slotsAfter } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import { addDays, dateAt, formatInstant, startOfDate } from '../time/zone.ts';
import {
  blackoutsOf,
  lacksCalendar,
  pauseAt,
  policyOf,
  type Rules,
  type SkipCause,
  skipCauseOfSlot,
} from './rules.ts';

export interface Upcoming {
  job_name: string;
  scheduled_at: string;
  should_run: boolean;
  /** Why it will be skipped, or else the mode that lets it run. */
  reason: string;
  detail: string | null;
}

/** Far enough to see a leap day. */
const LOOK_AHEAD = 5 * 366 * DAY;

/** The next `count` slots of each job, in time order. */
export function upcomingSlots(jobs: Job[], rules: Rules, after: number, count: number): Upcoming[] {
  const slots = jobs.flatMap((job) => {
    const own: { job: Job; slot: number }[] = [];
    for (const slot of slotsAfter(job, after)) {
      if (own.push({ job, slot }) === count) break;
    }
    return own;
  });
  return slots.sort((a, b) => a.slot - b.slot).map(({ job, slot }) => describeSlot(job, slot, rules));
}

/** The next slot that no rule stops. It jumps over each obstacle, so a long pause costs one step. */
export function nextRun(job: Job, rules: Rules, after: number): number | undefined {
  const limit = after + LOOK_AHEAD;
  for (let slot = nextSlot(job, after); slot !== undefined; ) {
    const stop = skipCauseOfSlot(job, slot, rules);
    if (!stop) return slot;
    const end = endOfStop(job, slot, stop, rules);
    slot = end > limit ? undefined : nextSlot(job, end - 1);
  }
  return undefined;
}

function describeSlot(job: Job, slot: number, rules: Rules): Upcoming {
  const stop = skipCauseOfSlot(job, slot, rules);
  const isGuess = lacksCalendar(job, dateAt(slot, job.timezone), rules);
  return {
    job_name: job.name,
    scheduled_at: formatInstant(slot, job.timezone),
    should_run: !stop,
    reason: stop?.reason ?? (isGuess ? 'calendar-unknown' : policyOf(job, rules).mode),
    detail: stop?.cause ?? null,
  };
}

function endOfStop(job: Job, slot: number, { reason }: SkipCause, rules: Rules): number {
  if (reason === 'disabled' || reason === 'destructive-disabled') return Infinity;
  if (reason === 'paused') return pauseAt(job, slot, rules)?.until ?? Infinity;
  if (reason !== 'blackout') return startOfDate(addDays(dateAt(slot, job.timezone), 1), job.timezone);
  const intervals = blackoutsOf(job, rules).map((blackout) => intervalOf(blackout, job.timezone));
  return Math.max(...intervals.filter(({ from }) => from <= slot).map(({ until }) => until));
}
