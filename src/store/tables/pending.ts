/** Runs that are not over: being called, or owed. */
import type { Owed } from '../../record/job-state.ts';
import type { StoredRecord } from '../../record/record.ts';
import { type Queries, write } from '../engine/sql.ts';
import { fromData, type RecordData, toData } from './record-data.ts';

export interface OpenCall {
  /** The one that stands if the call is never heard of again. */
  record: StoredRecord;
  /** When every attempt of the call will have timed out. */
  deadline: number;
}

interface OwedData extends RecordData {
  notBefore?: number | null;
}

const OWN_CALL = "WHERE job_name = ? AND run_id = ? AND state = 'calling'";

export function pendingOf(queries: Queries, job: string) {
  return queries.all<{ run_id: string; state: 'calling' | 'owed' }>(
    'SELECT run_id, state FROM dispatch_pending WHERE job_name = ?',
    job,
  );
}

/** Calls that were claimed and have not ended. To the holder of their lane's lock, they are orphans. */
export async function openCalls(queries: Queries): Promise<OpenCall[]> {
  const rows = await queries.all<{ data: string; deadline: number }>(
    "SELECT data, deadline FROM dispatch_pending WHERE state = 'calling' ORDER BY run_id",
  );
  return rows.map(({ data, deadline }) => ({ record: fromData(JSON.parse(data)), deadline }));
}

export async function readOwed(queries: Queries): Promise<Owed[]> {
  const rows = await queries.all<{ data: string }>("SELECT data FROM dispatch_pending WHERE state = 'owed'");
  return rows.flatMap((row) => {
    const data: OwedData = JSON.parse(row.data);
    const record = fromData(data);
    return record.slot ? [{ slot: record.slot, record, notBefore: data.notBefore ?? null }] : [];
  });
}

export async function openCall(tx: Queries, { record, deadline }: OpenCall): Promise<void> {
  await write(tx, 'REPLACE', 'dispatch_pending', {
    run_id: record.runId,
    job_name: record.jobId,
    lane: record.lane,
    state: 'calling',
    deadline,
    data: JSON.stringify(toData(record)),
  });
}

/** False when the call is no longer open. */
export async function closeCall(tx: Queries, { jobId, runId }: StoredRecord): Promise<boolean> {
  return (await tx.run(`DELETE FROM dispatch_pending ${OWN_CALL}`, jobId, runId)).changes > 0;
}

/** False when the call is no longer open. */
export async function oweCall(tx: Queries, record: StoredRecord, notBefore: number | null): Promise<boolean> {
  const data: OwedData = { ...toData(record), notBefore };
  const { changes } = await tx.run(
    `UPDATE dispatch_pending SET state = 'owed', data = ? ${OWN_CALL}`,
    ...[JSON.stringify(data), record.jobId, record.runId],
  );
  return changes > 0;
}

/** Whether there was one. With a `runId`, no other is dropped. */
export async function dropOwed(tx: Queries, job: string, runId?: string): Promise<boolean> {
  const { changes } = await tx.run(
    "DELETE FROM dispatch_pending WHERE job_name = ? AND state = 'owed' AND run_id = COALESCE(?, run_id)",
    ...[job, runId ?? null],
  );
  return changes > 0;
}
