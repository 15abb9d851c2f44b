import type { Job } from '../config/manifest.ts';
import type { Cursor, JobState } from '../record/job-state.ts';
import { nextSlot, timetableOf } from '../schedule/slots.ts';
import { floorTo, HOUR, MINUTE } from '../time/duration.ts';
import type { Rules } from './rules.ts';
import type { Skip } from './skips.ts';
import { misfires } from './skips.ts';

/** How far a job has been judged, and the records that this makes. */
export interface Progress {
  /** The very object that was stored, when there is nothing to write. */
  cursor: Cursor;
  skips: Skip[];
  /** Set when the cursor was so far ahead of the clock that it was reset. */
  reset?: { from: number; to: number };
  /** Set when the job has just been disabled or enabled: from when. */
  switchedAt?: number;
}

/** Where a job's planning starts, given what has happened to the job and to the clock since its last pass. */
export function startFrom(
  job: Job,
  { cursor, claimed }: JobState,
  { settings }: Rules,
  now: number,
): Progress {
  const minute = floorTo(now, MINUTE);
  const enabled = job.enabled && settings.enabled && settings.env.enabled;
  const fresh = { ...cursorAt(job, minute - 1), enabled };

  if (!cursor) return { cursor: fresh, skips: [], ...(enabled ? {} : { switchedAt: minute }) };
  if (!enabled) return cursor.enabled ? disable(cursor, now) : { cursor, skips: [] };

  const isFarAhead = cursor.at > now + HOUR;
  const restarted = { ...fresh, at: isFarAhead ? fresh.at : Math.max(fresh.at, cursor.at) };
  if (!cursor.enabled) return { cursor: restarted, skips: [], switchedAt: minute };
  if (isFarAhead) return { cursor: restarted, skips: [], reset: { from: cursor.at, to: restarted.at } };

  const isSame =
    cursor.schedule.toLowerCase() === fresh.schedule.toLowerCase() && cursor.timezone === fresh.timezone;
  if (isSame) return { cursor, skips: [] };
  const cause = 'the schedule changed before a tick had judged it';
  return { cursor: restarted, skips: misfires(timetableOf(cursor), cursor.at, fresh.at, claimed, cause) };
}

/** Nobody saw when the edit was made, so it counts from the first slot that was never judged. */
export function disable(cursor: Cursor, now: number): Progress {
  const unjudged = nextSlot(timetableOf(cursor), cursor.at, now);
  return { cursor: { ...cursor, enabled: false }, skips: [], switchedAt: unjudged ?? now };
}

export function cursorAt({ schedule, timezone }: Job, at: number): Cursor {
  return { at, schedule: schedule.text, timezone, enabled: true };
}
