import { randomUUID } from 'node:crypto';
import type { Receipt } from '../../http/guard-wire.ts';
import { type Lookup, mayStart, RECEIPT_LIFE, type Receipts } from './receipts.ts';

/** These receipts are lost when the process ends, so each process has a new ID. */
export function memoryReceipts(): Receipts {
  const id = randomUUID();
  const kept = new Map<string, { receipt: Receipt; reruns: string[]; startedAt: number }>();
  const find = (key: string): Lookup => ({ id, receipt: { state: 'none' }, reruns: [], ...kept.get(key) });
  return {
    read: async (key) => find(key),
    async begin(start) {
      const found = find(start.key);
      if (!mayStart(start, found)) return false;
      const reruns = found.reruns.concat(start.rerun ?? []);
      kept.set(start.key, { receipt: { state: 'running' }, reruns, startedAt: Date.now() });
      return true;
    },
    async end({ key }, receipt) {
      const entry = kept.get(key);
      if (entry) entry.receipt = receipt;
    },
    async expire() {
      const oldest = Date.now() - RECEIPT_LIFE;
      for (const [key, { startedAt }] of kept) if (startedAt < oldest) kept.delete(key);
    },
  };
}
