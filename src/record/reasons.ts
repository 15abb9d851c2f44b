import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';

const OUTCOMES = ['PASS', 'SKIP', 'FAIL'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type SkipReason =
  | 'holiday'
  | 'weekend'
  | 'off-day'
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
  | 'unreachable'
  | 'unguarded'
  | 'timeout'
  | 'connection-lost'
  | 'interrupted'
  | 'abandoned'
  | 'restored';

export type Reason = 'ok' | SkipReason | FailReason;

/** Why nothing starts. */
export interface SkipCause {
  reason: SkipReason;
  /** Whose pause, which holiday. */
  cause: string;
}

export function parseOutcome(text: string): Outcome {
  const outcome = OUTCOMES.find((each) => each === text.toUpperCase());
  if (outcome) return outcome;
  throw new InputError(`expected PASS, SKIP or FAIL, found ${quote(text)}`);
}

/** A request that never left or met no guard, or a guard's word that it called no handler. */
export function isUnstarted({ outcome, reason }: { outcome: Outcome; reason: Reason }): boolean {
  return outcome === 'SKIP' || reason === 'unreachable' || reason === 'unguarded';
}
