/** A report as `--json` and the API give it. */
import type { Outcome, Reason } from '../record/reasons.ts';
import type { Numbers, Params, RunState, Trigger } from '../record/run.ts';

export interface Report {
  /** False if a job has a gap or pruned time. */
  ok: boolean;
  jobs: JobReport[];
}

export interface JobReport {
  job_name: string;
  timezone: string;
  from: string;
  /** The first instant after the range. */
  until: string;
  ok: boolean;
  /** Whether it is `ok`, no slot is still waiting, and the store has a record of the whole range. */
  complete: boolean;
  totals: Totals;
  unrecorded: Unrecorded[];
  slots: SlotReport[];
  extra_runs: ExtraRun[];
}

/** Each slot is counted under its state. `acknowledged`, `covered` and `gaps` count verdicts. */
export type Totals = Record<
  'slots' | 'wanted' | RunState | 'acknowledged' | 'covered' | 'gaps' | 'extra_runs',
  number
>;

/** A part of the range of which the store has no record. */
export interface Unrecorded {
  reason: 'before-first-tick' | 'pruned' | 'disabled' | 'ahead';
  from: string;
  until: string;
}

/** Whether anything is left to do about a slot. */
export type Verdict = 'passed' | 'not-wanted' | 'waiting' | 'acknowledged' | 'covered' | 'gap';

export interface SlotReport {
  scheduled_at: string;
  due_at: string;
  period_start: string | null;
  period_end: string | null;
  state: RunState;
  reason: Reason | null;
  /** The reason in words, where no call gave it. */
  cause: string | null;
  verdict: Verdict;
  /** Null while no tick has reached the slot. */
  run_id: string | null;
  attempts: Attempt[];
  result: Numbers | null;
  acknowledged: { by: string; at: string; note: string | null } | null;
  /** For a gap, what runs the slot. */
  command: string | null;
}

export interface ExtraRun extends Pick<SlotReport, 'state' | 'reason' | 'run_id' | 'attempts' | 'result'> {
  at: string;
  /** Set when a backfill sent it with a slot's instant and period. */
  scheduled_at: string | null;
  params: Params | null;
}

export interface Attempt {
  attempt: number;
  trigger: Trigger;
  started_at: string | null;
  duration_ms: number | null;
  outcome: Outcome;
  reason: Reason;
}
