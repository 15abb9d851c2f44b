/** What a dispatcher and a guard say to each other. docs/guard-protocol.md states it for other languages. */

export const WIRE_VERSION = 1;

export const DEFAULT_GUARD_PATH = '/_dispatch';

/** One or more plain segments, so that it is the same text before and after a URL is made of it. */
export const GUARD_PATH = /^(\/[\w~-][\w.~-]*)+$/;

/** An `Idempotency-Key`, the ID of a guard's receipts, or that of a rerun. */
export const WIRE_ID = /^[\w-]{1,64}$/;

export const HEADERS = {
  key: 'idempotency-key',
  lane: 'x-dispatch-lane',
  receipts: 'x-dispatch-receipts',
  rerun: 'x-dispatch-rerun',
  again: 'x-dispatch-again',
  requestHash: 'x-dispatch-request-hash',
  claimedAt: 'x-dispatch-claimed-at',
  guard: 'x-dispatch-guard',
  receipt: 'x-dispatch-receipt',
  error: 'x-dispatch-error',
  result: 'x-dev-cron-result',
} as const;

export const CODES = {
  invalid: 'CRON_REQUEST_INVALID',
  noRoute: 'CRON_ROUTE_UNKNOWN',
  abandoned: 'CRON_RUN_ABANDONED',
  changed: 'CRON_RECEIPTS_CHANGED',
  unavailable: 'CRON_RECEIPTS_UNAVAILABLE',
  conflict: 'CRON_KEY_CONFLICT',
  handlerFailed: 'CRON_HANDLER_FAILED',
  outcomeUnknown: 'CRON_OUTCOME_UNKNOWN',
} as const;

/** Why a key can have the receipt of another job. */
export const OTHER_JOB =
  'the guard has a receipt of another job under this key; give each manifest that shares the guard its own `name`';

export interface ListedRoute {
  method: string;
  path: string;
  destructive: boolean;
}

export interface RouteList extends GuardMemory {
  version: typeof WIRE_VERSION;
  routes: ListedRoute[];
}

export interface GuardMemory {
  /** It changes whenever receipts are lost. It is null if the guard keeps none. */
  receipts: string | null;
  /** No receipt of a run that was claimed at this time or later has expired. */
  kept_since?: string | undefined;
}

/** Whose call started a key. */
export interface ReceiptOwner {
  /** The method and the path, as on the list. */
  route?: string | undefined;
  request_hash?: string | null | undefined;
  run_id?: string | null | undefined;
}

export interface EndedReceipt {
  state: 'passed' | 'failed';
  http_status: number;
  /** Null unless the reply said `"ok": false`, and empty if it then gave no code. */
  error_code: string | null;
  finished_at: string;
  /** The `x-dispatch-claimed-at` of the call that ended so. */
  claimed_at?: string | undefined;
  /** Null if the reply had no numbers, and absent if the guard does not know them. */
  result?: Record<string, number> | null | undefined;
  error_message?: string | null | undefined;
  /** Whether an atomic handler committed its mark. */
  committed?: boolean | undefined;
}

export type Receipt = ReceiptOwner & {
  /** How many atomic handlers of the key died without a commit. */
  undone?: number | undefined;
} & ({ state: 'none' } | { state: 'running' } | { state: 'abandoned' } | EndedReceipt);

/** What either side leaves out does not count. */
export function isSameRequest(one: ReceiptOwner, other: ReceiptOwner): boolean {
  const fields = ['route', 'request_hash'] as const;
  return fields.every((field) => !one[field] || !other[field] || one[field] === other[field]);
}

/** The words with which a guard says that it started no handler. */
export type SkipWord = 'maintenance' | 'already-running';

export function skipWordOf(status: number, header: unknown): SkipWord | undefined {
  const isWord = header === 'maintenance' || header === 'already-running';
  return isWord && isSuccess(status) ? header : undefined;
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}
