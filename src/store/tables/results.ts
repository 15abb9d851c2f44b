import type { StoredRecord } from '../../record/record.ts';
import { first, type Queries, write } from '../engine/sql.ts';
import { queueAlert } from './alerts.ts';
import { fromData, type RecordData, type RecordFields, toData } from './record-data.ts';

/** What becomes of a finished record. */
export interface RecordOptions {
  now: number;
  history: boolean;
  alerts: boolean;
}

/** How a job is doing. It is kept apart from the history, which may be off or pruned. */
export interface JobResult {
  latest: StoredRecord;
  /** The latest run, if it failed. A skip is not a run. */
  failure: StoredRecord | null;
  /** When an unbroken run of `maintenance` skips began. */
  maintenanceSince: number | null;
}

interface ResultData {
  latest: RecordData;
  failure: RecordFields | null;
  maintenanceSince: number | null;
  /** Whether the last alert said that the job is failing. */
  alerted: boolean;
}

export async function readResult(queries: Queries, job: string): Promise<JobResult | undefined> {
  const data = await readData(queries, job);
  return data && resultOf(data);
}

/** By job id. */
export async function readResults(queries: Queries): Promise<Map<string, JobResult>> {
  const rows = await queries.all<{ job_name: string; data: string }>(
    'SELECT job_name, data FROM dispatch_results',
  );
  return new Map(rows.map(({ job_name, data }) => [job_name, resultOf(JSON.parse(data))]));
}

/** The alert is queued in the record's own transaction, so a crash cannot lose it. */
export async function noteResult(tx: Queries, record: StoredRecord, { now, alerts }: RecordOptions) {
  const latest = toData(record);
  const before = await readData(tx, record.jobId);
  const result: ResultData = { failure: null, maintenanceSince: null, alerted: false, ...before, latest };
  if (record.reason === 'maintenance') result.maintenanceSince ??= now;
  if (record.outcome !== 'SKIP') {
    const isFailing = record.outcome === 'FAIL';
    result.failure = isFailing ? latest.record : null;
    result.maintenanceSince = null;
    if (alerts && result.alerted !== isFailing) await queueAlert(tx, latest.record, now);
    result.alerted = isFailing && (alerts || result.alerted);
  }
  await write(tx, 'REPLACE', 'dispatch_results', { job_name: record.jobId, data: JSON.stringify(result) });
}

async function readData(queries: Queries, job: string): Promise<ResultData | undefined> {
  const row = await first<{ data: string }>(
    queries,
    'SELECT data FROM dispatch_results WHERE job_name = ?',
    job,
  );
  return row && JSON.parse(row.data);
}

function resultOf({ latest, failure, maintenanceSince }: ResultData): JobResult {
  return {
    latest: fromData(latest),
    failure: failure && fromData({ record: failure, schedule: latest.schedule, cause: null }),
    maintenanceSince,
  };
}
