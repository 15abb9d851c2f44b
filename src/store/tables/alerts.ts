/** The alerts that have not been delivered yet. */

import { HOUR, MINUTE } from '../../time/duration.ts';
import { first, type Queries, type Sql, write } from '../engine/sql.ts';
import type { RecordFields } from './record-data.ts';

export interface Lease {
  records: RecordFields[];
  settle(outcome: 'delivered' | 'undelivered'): Promise<void>;
}

const LEASE = MINUTE / 2;

export async function queueAlert(tx: Queries, record: RecordFields, now: number): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_alerts', { at: now, leased_until: 0, data: JSON.stringify(record) });
}

/** Takes the whole queue for a while, so that two ticks neither both send it nor send it out of order. */
export async function leaseAlerts(sql: Sql, now: number): Promise<Lease | undefined> {
  const head = await first<{ id: number; leased_until: number }>(
    sql,
    'SELECT id, leased_until FROM dispatch_alerts ORDER BY id LIMIT 1',
  );
  // A lease that ends more than an hour from now was taken under a wrong clock.
  if (!head || (head.leased_until > now && head.leased_until < now + HOUR)) return undefined;
  const setLease = (from: number, to: number) =>
    sql.run(
      'UPDATE dispatch_alerts SET leased_until = ? WHERE id = ? AND leased_until = ?',
      to,
      head.id,
      from,
    );
  if ((await setLease(head.leased_until, now + LEASE)).changes === 0) return undefined;

  const rows = await sql.all<{ id: number; data: string }>(
    'SELECT id, data FROM dispatch_alerts ORDER BY id',
  );
  return {
    records: rows.map(({ data }) => JSON.parse(data)),
    async settle(outcome) {
      if (outcome === 'undelivered') return void (await setLease(now + LEASE, 0));
      await sql.transaction(async (tx) => {
        for (const { id } of rows) await tx.run('DELETE FROM dispatch_alerts WHERE id = ?', id);
      });
    },
  };
}
