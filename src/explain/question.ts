import type { Interval } from '../calendar/blackout.ts';
import type { Situation } from '../plan/situation.ts';
import type { Cursor } from '../record/cursor.ts';
import type { RunOfSlot } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import type { Timetable } from '../schedule/slots.ts';

export interface Question {
  name: string;
  id: string;
  cursor: Cursor | undefined;
  /** Undefined when the manifest is refused, or no longer has the job. */
  current: Situation | undefined;
  /** The job's, or else the last that the store saw. */
  timetable: Timetable;
  /** The first slot in it is the one to explain. Without it, that is the slot that fell due last. */
  span: Interval | undefined;
  now: number;
}

/** The slot that a question is about. */
export interface Subject {
  slot: Slot;
  /** The schedule that made it. */
  timetable: Timetable;
  /** Undefined when the store has no run of it. */
  run?: RunOfSlot | undefined;
}

export interface Answer {
  answer:
    | 'ran'
    | 'running'
    | 'skipped'
    | 'not-due'
    | 'no-tick'
    | 'lock-busy'
    | 'manifest-refused'
    | 'disabled'
    | 'pending'
    | 'no-record'
    | 'will-run'
    | 'will-skip';
  summary: string;
}
