import type { Borrowed } from '../../fence/connection.ts';
import type { EndedReceipt, Receipt } from '../../http/guard-wire.ts';
import { DAY } from '../../time/duration.ts';

export const RECEIPT_LIFE = 7 * DAY;

/** A request's wish to start the handler of a key. */
export interface Start {
  key: string;
  /** The ID of the receipts that the caller counts on. */
  receipts: string | undefined;
  rerun: string | undefined;
}

export interface Found {
  /** Of the receipts as a whole. */
  id: string;
  receipt: Receipt;
  /** The reruns that have started this key. */
  reruns: string[];
}

/** `begin` and `end` get the connection that holds the key's lock, if there is one and it has lasted. */
export interface Receipts {
  read(key: string): Promise<Found>;
  /** Writes `running` if the handler may start, and says whether it did. */
  begin(start: Start, connection: Borrowed | undefined): Promise<boolean>;
  end(start: Start, receipt: EndedReceipt, connection: Borrowed | undefined): Promise<void>;
  expire(): Promise<void>;
}

export function isChanged({ receipts }: Start, id: string | null): boolean {
  return receipts !== undefined && receipts !== id;
}

/** A key starts once, and once more for each rerun that finds it ended. */
export function mayStart(start: Start, { id, receipt, reruns }: Found): boolean {
  if (isChanged(start, id) || receipt.state === 'running') return false;
  return receipt.state === 'none' || (start.rerun !== undefined && !reruns.includes(start.rerun));
}

export function lockOfKey(key: string): string {
  return `key ${key}`;
}
