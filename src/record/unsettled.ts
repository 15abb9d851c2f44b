import type { Reason } from './reasons.ts';
import type { StoredRecord } from './record.ts';

/** A call to a guard that keeps receipts, whose record a receipt may yet change. */
export interface Unsettled {
  /** As it stands. */
  record: StoredRecord;
  /** Its `Idempotency-Key`. */
  key: string;
  /** The ID of the receipts that it was sent under. */
  receipts: string;
  /** How the last attempt that may have run ended, if there was one. */
  doubt: Reason | null;
  /** Whether its key may have a receipt from before. */
  isRerun: boolean;
  /** Whether a manual run of the job may have run since. */
  isSuperseded: boolean;
}

/** Whether it leaves open if the handler ran. A guard says that its fence failed both before and after one. */
export function isInDoubt({ reason, httpStatus, settledBy }: StoredRecord): boolean {
  if (reason === 'fence-unavailable') return httpStatus === 503 && !settledBy;
  return reason === 'timeout' || reason === 'connection-lost' || reason === 'interrupted';
}
