import type { Borrowed } from '../../fence/connection.ts';
import type { EndedReceipt, Receipt } from '../../http/guard-wire.ts';
import { DAY } from '../../time/duration.ts';

export const RECEIPT_LIFE = 7 * DAY;

/** What a request says when it asks to start the handler of a key. */
export interface StartRequest {
  key: string;
  /** The ID of the receipts that the caller counts on. */
  receipts: string | undefined;
  rerun: string | undefined;
}

/** What the receipts know about one key. */
export interface Lookup {
  /** The ID of the receipts as a whole. */
  id: string;
  receipt: Receipt;
  /** The reruns that have started this key. */
  reruns: string[];
}

/** `begin` and `end` get the connection that holds the key's lock, if there is one and it is still open. */
export interface Receipts {
  read(key: string): Promise<Lookup>;
  /** Writes `running` if the handler may start, and says whether it did. */
  begin(start: StartRequest, connection: Borrowed | undefined): Promise<boolean>;
  end(start: StartRequest, receipt: EndedReceipt, connection: Borrowed | undefined): Promise<void>;
  expire(): Promise<void>;
}

export function expectsOtherReceipts({ receipts }: StartRequest, id: string | null): boolean {
  return receipts !== undefined && receipts !== id;
}

/** A key starts once, and once more for each rerun that finds it ended. */
export function mayStart(start: StartRequest, { id, receipt, reruns }: Lookup): boolean {
  if (expectsOtherReceipts(start, id) || receipt.state === 'running') return false;
  return receipt.state === 'none' || (start.rerun !== undefined && !reruns.includes(start.rerun));
}

export function lockOfKey(key: string): string {
  return `key ${key}`;
}
