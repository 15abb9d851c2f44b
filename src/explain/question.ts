import type { Interval } from '../calendar/blackout.ts';
import type { Job } from '../manifest/manifest.ts';
import { slotOf } from '../plan/due.ts';
import type { Rules } from '../plan/rules.ts';
import type { JobState } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import type { Timetable } from '../schedule/slots.ts';

export interface Question {
  name: string;
  id: string;
  state: JobState;
  /** Undefined when the manifest is refused, or no longer has the job. */
  current: { job: Job; rules: Rules } | undefined;
  /** The job's, or else the last that the store saw. */
  timetable: Timetable;
  /** The first slot in it is the one to explain. */
  span: Interval;
  now: number;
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
  /** Set when it was sent, and nobody knows what came of it. */
  isUnknown?: boolean;
  slot?: Slot | undefined;
  record?: StoredRecord | undefined;
  /** The schedule that held at the time, where the store knows better than the manifest. */
  timetable?: Timetable | undefined;
}

/** The slot of an own instant, due when today's calendar says. */
export function slotToday({ current }: Question, at: number): Slot {
  return current ? slotOf(current.job, at, current.rules) : slotAt(at);
}
