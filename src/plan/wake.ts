import type { Job } from '../manifest/manifest.ts';
import { isSubMinute } from '../schedule/schedule.ts';
import { nextSlot, slotsAfter } from '../schedule/slots.ts';
import { floorTo, MINUTE, SECOND } from '../time/duration.ts';
import { firstDueAfter } from './due.ts';
import { type Rules, skipCauseOfSlot } from './rules.ts';

/** Cron starts the next tick at second 1, so this one covers the slots before second 2. */
export const CRON_OVERLAP = 2 * SECOND;

/**
 * When a tick that began at `started` should give a lane another round, if it should.
 *
 * Only a sub-minute slot that will run keeps the tick alive. While it is alive anyway it serves every lane,
 * so that a slot in the `overlap` with the next minute need not wait for cron.
 */
export function nextWake(
  lane: string,
  rules: Rules,
  started: number,
  now: number,
  overlap: number,
): number | undefined {
  const minute = floorTo(started, MINUTE);
  if (now < minute) return undefined;
  const horizon = minute + MINUTE + overlap - 1;
  const { jobs } = rules.settings;
  const subMinute = jobs.filter((job) => job.enabled && isSubMinute(job.schedule));
  if (subMinute.length === 0) return undefined;

  const own = jobs.filter((job) => job.enabled && job.lane === lane);
  const wake = Math.min(...own.map((job) => nextDue(job, now, horizon, rules)));
  const dueTimesOf = (job: Job) =>
    job.move ? [nextDue(job, wake - 1, horizon, rules)] : [...slotsAfter(job, wake - 1, horizon)];
  const willRun = (job: Job) =>
    dueTimesOf(job).some((due) => due <= horizon && !skipCauseOfSlot(job, due, rules));
  return wake <= horizon && subMinute.some(willRun) ? wake : undefined;
}

function nextDue(job: Job, after: number, upTo: number, rules: Rules): number {
  return (job.move ? firstDueAfter(job, after, rules)?.due : nextSlot(job, after, upTo)) ?? Infinity;
}
