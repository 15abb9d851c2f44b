import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

/** `RUN` is an `async` job that has started. Its final result takes that record's place. */
export const OUTCOMES = ['PASS', 'SKIP', 'FAIL', 'RUN'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type SkipReason =
  | 'holiday'
  | 'weekend'
  | 'off-day'
  | 'off-hours'
  | 'calendar-unknown'
  | 'blackout'
  | 'paused'
  | 'disabled'
  | 'destructive-disabled'
  | 'misfire'
  | 'merged'
  | 'superseded'
  | 'upstream'
  | 'maintenance'
  | 'already-running';

export type FailReason =
  | 'api-error'
  | 'fence-unavailable'
  | 'redirect'
  | 'http-status'
  | 'unexpected-reply'
  | 'unexpected-result'
  | 'unreachable'
  | 'unguarded'
  | 'timeout'
  | 'connection-lost'
  | 'interrupted'
  | 'abandoned'
  | 'restored';

export type Reason = 'ok' | 'accepted' | 'started' | SkipReason | FailReason;

/** Why nothing starts. */
export interface SkipCause {
  reason: SkipReason;
  /** In words, such as whose pause it is, or which holiday. */
  cause: string;
}

export function parseOutcome(text: string): Outcome {
  const outcome = OUTCOMES.find((each) => each === text.toUpperCase());
  if (outcome) return outcome;
  throw new InputError(`expected PASS, SKIP, FAIL or RUN, found ${quote(text)}`);
}

/** A guard's refusals of the token and of a destructive call. Their status alone could be a handler's. */
const NOT_ADMITTED = /^CRON_(DEVELOPMENT_)?(ACCESS_DENIED|DESTRUCTIVE_DISABLED)$/;

/** The part of a result that says whether a handler ran, and how it ended. */
export interface Ending {
  outcome: Outcome;
  reason: Reason;
  httpStatus?: number | undefined;
  errorCode?: string | undefined;
  settledBy?: 'receipt' | undefined;
}

/** Whether the handler provably never started: the request never left, met no guard, or was refused by the guard. */
export function isUnstarted({ outcome, reason, errorCode = '', settledBy }: Ending): boolean {
  if (outcome === 'SKIP' || reason === 'unreachable' || reason === 'unguarded') return true;
  // With a receipt, the code came from a handler.
  return NOT_ADMITTED.test(errorCode) && !settledBy;
}
