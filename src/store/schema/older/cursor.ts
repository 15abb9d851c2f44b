/** A cursor of formats 1 and 2. Every slot that was due up to `at` had been evaluated. */
import type { Cursor } from '../../../record/cursor.ts';
import { SECOND } from '../../../time/duration.ts';

export interface OldCursor {
  /** It is a millisecond before a minute while no slot of this schedule has been evaluated. */
  at: number;
  schedule: string;
  timezone: string;
  enabled: boolean | number;
  /** Where slots move: the own instant up to which they had been evaluated. */
  upTo?: number;
  /** Set when slots after `upTo` had moved to before the job's start, and were not its own. */
  earlyUpTo?: number;
  /** Where it was when the clock went back. */
  resume?: OldCursor;
}

/** `enabledAt` is when the job was last enabled. It is Infinity for a job that has had no slot. */
export function cursorOf(stored: OldCursor, enabledAt: number, now: number): Cursor {
  const { resume } = stored;
  const goesOn = resume && stored.enabled && stored.at < resume.at && resume.at <= now;
  const { at, schedule, timezone, enabled, upTo, earlyUpTo } = goesOn ? resume : stored;
  const enabledSince = Math.min(enabledAt, at + 1);
  // With `upTo` alone, every later slot was still to run, whenever it was due.
  const isAtStart = at % SECOND !== 0 && (upTo === undefined || earlyUpTo !== undefined);
  return {
    schedule,
    timezone,
    isEnabled: Boolean(enabled),
    enabledAt: enabledSince,
    startsAt: isAtStart ? at + 1 : enabledSince,
    upTo: upTo ?? at,
    movedAt: at,
    kept: [],
  };
}
