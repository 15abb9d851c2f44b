/** Calls whose receipts are still asked for. A key has one row, so its latest run is the one that is settled. */
import type { Unsettled } from '../../record/unsettled.ts';
import { type Queries, type Value, write } from '../engine/sql.ts';
import { fromData, toData } from './record-data.ts';

export async function findUnsettled(queries: Queries, key: string): Promise<Unsettled | undefined> {
  return (await select(queries, 'call_key = ?', key))[0];
}

/** Oldest first. */
export function unsettledSince(queries: Queries, claimedAt: number): Promise<Unsettled[]> {
  return select(queries, 'claimed_at >= ? ORDER BY claimed_at', claimedAt);
}

export async function keepUnsettled(tx: Queries, { record, key, isSuperseded, ...rest }: Unsettled) {
  await write(tx, 'REPLACE', 'dispatch_unsettled', {
    call_key: key,
    job_name: record.jobId,
    claimed_at: record.startedAt,
    superseded: Number(isSuperseded),
    data: JSON.stringify({ ...toData(record), ...rest }),
  });
}

export async function forgetUnsettled(tx: Queries, key: string): Promise<void> {
  await tx.run('DELETE FROM dispatch_unsettled WHERE call_key = ?', key);
}

export async function supersedeUnsettled(tx: Queries, job: string): Promise<void> {
  await tx.run('UPDATE dispatch_unsettled SET superseded = 1 WHERE job_name = ?', job);
}

async function select(queries: Queries, where: string, value: Value): Promise<Unsettled[]> {
  const rows = await queries.all<{ call_key: string; job_name: string; superseded: number; data: string }>(
    `SELECT call_key, job_name, superseded, data FROM dispatch_unsettled WHERE ${where}`,
    value,
  );
  return rows.map(({ call_key, job_name, superseded, data: text }) => {
    const { receipts, doubt, isRerun, ...data } = JSON.parse(text);
    const record = { ...fromData(data), jobId: job_name };
    return { record, key: call_key, receipts, doubt, isRerun, isSuperseded: superseded === 1 };
  });
}
