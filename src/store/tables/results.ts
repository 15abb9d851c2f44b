import type { RunRecord, StoredRecord } from '../../record/record.ts';
import { first, type Queries, write } from '../engine/sql.ts';
import type { RecordOptions } from '../ledger.ts';
import { queueAlert } from './alerts.ts';

/** How a job is doing. It is kept apart from the history, which may be off or pruned. */
export interface JobResult {
  latest: StoredRecord;
  /** The latest run, if it failed. A skip is not a run. */
  failure: RunRecord | null;
  /** When an unbroken run of `maintenance` skips began. */
  maintenanceSince: number | null;
  /** Whether the last alert said that the job is failing. */
  alerted: boolean;
}

export async function readResult(queries: Queries, job: string): Promise<JobResult | undefined> {
  const row = await first<{ data: string }>(
    queries,
    'SELECT data FROM dispatch_results WHERE job_name = ?',
    job,
  );
  return row && JSON.parse(row.data);
}

export async function readResults(queries: Queries): Promise<Map<string, JobResult>> {
  const rows = await queries.all<{ job_name: string; data: string }>(
    'SELECT job_name, data FROM dispatch_results',
  );
  return new Map(rows.map(({ job_name, data }) => [job_name, JSON.parse(data)]));
}

/** The alert is queued in the record's own transaction, so a crash cannot lose it. */
export async function noteResult(
  tx: Queries,
  stored: StoredRecord,
  { now, alerts }: RecordOptions,
): Promise<void> {
  const { record } = stored;
  const before = await readResult(tx, record.job_name);
  const result: JobResult = {
    failure: null,
    maintenanceSince: null,
    alerted: false,
    ...before,
    latest: stored,
  };

  if (record.reason === 'maintenance') result.maintenanceSince ??= now;
  if (record.outcome !== 'SKIP') {
    const isFailing = record.outcome === 'FAIL';
    result.failure = isFailing ? record : null;
    result.maintenanceSince = null;
    if (alerts && result.alerted !== isFailing) await queueAlert(tx, record, now);
    result.alerted = isFailing && (alerts || result.alerted);
  }
  await write(tx, 'REPLACE', 'dispatch_results', { job_name: record.job_name, data: JSON.stringify(result) });
}
