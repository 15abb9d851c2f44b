/**
 * A run: one slot, a span of slots that were not called for one reason, or an extra call by hand. Its `state` is the
 * only answer to "did it run?". docs/concepts.md draws its life, and `json.ts` has the shape that users see.
 */
import type { Mode } from '../calendar/open-day.ts';
import type { Outcome, Reason } from './reasons.ts';
import type { Slot } from './slot.ts';

export const RUN_STATES = ['pending', 'running', 'passed', 'failed', 'unknown', 'missed', 'skipped'] as const;
export type RunState = (typeof RUN_STATES)[number];

export type Trigger = 'schedule' | 'manual' | 'backfill';

export interface Run extends JobAsItWas {
  runId: string;
  /** The job's identity in the store. */
  jobId: string;
  state: RunState;
  /** Its slot, or the last slot of its span. An extra run has none. */
  slot: Slot | null;
  /** The own instant of the first slot. Only a span has it, and the slots of a span have not moved. */
  firstAt?: number | undefined;
  /** How many slots it has. */
  count: number;
  /** False for slots that are closed, merged or superseded. */
  isWanted: boolean;
  /** The time that its handler was told to cover. It is set with the first claim, and never changes. */
  period?: RunPeriod | undefined;
  /** Set for an extra run whose parameters a person chose: all of them, with secrets blanked. */
  params?: Params | undefined;
  /** Set for such a run of a backfill: the slot whose instant and period it was sent with. */
  forSlot?: Slot | undefined;
  /** How many requests were made for it. */
  attempts: number;
  /** Its latest result. A run that waits for its first call has none. */
  result?: RunResult | undefined;
  /** Why it has its state, in words. It is set only if the state did not come from a call. */
  cause?: string | undefined;
  /** Set while it is `running`. */
  claim?: Claim | undefined;
  /** Set when it failed, and the API asked for it again no sooner than this. */
  retryAt?: number | undefined;
  /** Set while its guard is asked for a receipt, or its `Location` for a final reply. */
  receipt?: AwaitedReceipt | undefined;
  /** Whether a call has failed since it last passed. */
  hasFailed?: boolean | undefined;
  /** Set from when it fails or is missed, until it passes or a later PASS covers it. */
  problem?: { status: 'open' | 'acknowledged'; since: number } | undefined;
  ack?: Ack | undefined;
}

/** From its start up to, and without, its end. */
export interface RunPeriod {
  start: number;
  end: number;
}

/** Kept in the job's row, so that most calls find their period without reading the job's runs. */
export interface SentPeriods {
  /** The latest end of a period that was sent. */
  sentUntil?: number | undefined;
  /** Where the next period starts, unless every slot counts: at the end of the latest that passed. */
  nextStart?: number | undefined;
}

export type Params = Record<string, string>;

/** The numbers that a handler reports, by name. */
export type Numbers = Record<string, number>;

/** The job and its rules at the time of the run, which `explain` needs after the manifest has changed. */
export interface JobAsItWas {
  jobName: string;
  jobType: string;
  lane: string;
  /** The schedule and the zone that made its slots. */
  schedule: string;
  timezone: string;
  mode: Mode;
  country: string;
  /** Set when it stays a problem whatever later slots do. */
  everySlot?: true | undefined;
  /** Set when projected holidays had a say in it. */
  projected?: true | undefined;
}

/** What came of one attempt, or why none was made. */
export interface RunResult {
  outcome: Outcome;
  reason: Reason;
  trigger: Trigger;
  host: string;
  /** The number of its attempt, if it is the result of a request. Such a result is never replaced. */
  attempt?: number | undefined;
  startedAt?: number | undefined;
  /** Absent when the process died during the call, and while an `async` job runs. */
  finishedAt?: number | undefined;
  httpStatus?: number | undefined;
  error?: string | undefined;
  errorCode?: string | undefined;
  requestId?: string | undefined;
  /** The handler's own words about its failure. They may hold personal data. */
  errorMessage?: string | undefined;
  numbers?: Numbers | undefined;
  /** Set when it is from the guard's receipt, and not from the handler's reply. */
  settledBy?: 'receipt' | undefined;
  /** Whether the rules allowed the call. Only `--force` makes a call that they do not allow. */
  shouldRun: boolean;
}

/** A call that is being made. It is stored before the first request leaves. */
export interface Claim extends Pick<RunResult, 'trigger' | 'host' | 'shouldRun'> {
  /** Tells this call from a later call of the same run. */
  id: string;
  startedAt: number;
  /** When every attempt of the call will have timed out, or else the deadline of an `async` job that has started. */
  deadline: number;
  /** Set once the API has answered that an `async` job has started. No process waits for it from then on. */
  isAsync?: true | undefined;
  /** The run goes back to this state if the call provably never starts. */
  stateBefore: RunState;
}

/** What is needed to ask how a run ended, and to understand the answer. */
export interface AwaitedReceipt {
  /**
   * The ID of the guard's receipts when the run was sent. Under another ID, "no receipt" proves nothing.
   * A restored store has forgotten it.
   */
  receiptsId: string | undefined;
  /** When the run was claimed. */
  since: number;
  /** The attempt that the receipt will be the result of. It is 0 for one that a restored store has forgotten. */
  attempt: number;
  /** The run goes back to this state if the receipt says that it never started. */
  stateBefore: RunState;
  /** How the last attempt that may have run ended, if there was one. */
  doubt?: Reason | undefined;
  /** When the first such attempt was claimed, if that was before `since`. */
  doubtedSince?: number | undefined;
  /** How often a receipt has said that a request of the run came to nothing. */
  timesLost?: number | undefined;
  /** When it was last asked about. That is noted only once it is asked less often than at each tick. */
  askedAt?: number | undefined;
  /** The period that was sent, once the run has given it up because its slot is no longer wanted. */
  sentPeriod?: RunPeriod | undefined;
  /** Whether its key may have a receipt from an earlier call. */
  isRerun: boolean;
  /** Set for an `async` job that has no receipt of a guard: the path and query to ask. It is never shown. */
  location?: string | undefined;
}

/** An operator's acknowledgement of a failure or a missed slot. */
export interface Ack {
  by: string;
  at: number;
  note: string | null;
  /** The reason that the run had then. A failure for another reason is a new problem. */
  reason: Reason | undefined;
  /** Set when it named this slot. It then holds also if the slot is missed later. */
  isForSlot?: boolean;
}

export type RunWithResult = Run & { result: RunResult };
export type RunOfSlot = Run & { slot: Slot };

/** One write. A piece that is cut from a stored span has that span as `before`, and another `runId`. */
export interface RunChange {
  before: Run | undefined;
  /** Undefined deletes the run. */
  after: Run | undefined;
}

export function hasResult(run: Run): run is RunWithResult {
  return run.result !== undefined;
}

export function hasSlot(run: Run): run is RunOfSlot {
  return run.slot !== null;
}

/** Whether a tick is still going to call it. */
export function awaitsCall({ state, retryAt }: Run): boolean {
  return state === 'pending' || (state !== 'running' && retryAt !== undefined);
}

/** Whether a process is waiting for the reply to its call, or has died doing so. */
export function isInFlight(run: Run): run is Run & { claim: Claim } {
  return run.claim !== undefined && !run.claim.isAsync;
}

export function mayHaveRun(state: RunState): boolean {
  return state === 'running' || state === 'passed' || state === 'failed' || state === 'unknown';
}

/** Its state, leaving aside a call that has not ended. */
export function settledState({ state, claim }: Run): RunState {
  return claim?.stateBefore ?? state;
}

/** When its last slot was due, or when an extra run was made. */
export function dueOf({ slot, claim, result }: Run): number {
  return slot?.due ?? claim?.startedAt ?? result?.startedAt ?? result?.finishedAt ?? 0;
}

export function durationOf({ startedAt, finishedAt }: RunResult): number | null {
  return startedAt === undefined || finishedAt === undefined ? null : Math.max(0, finishedAt - startedAt);
}
