/**
 * A record as the store keeps it. Release 1.0.0 shows every key of `record` to its users and makes a column of
 * each, so those keys are fixed for good, and whatever came later is in `details`.
 */
import { jsonOf, type RecordJson } from '../../record/json.ts';
import type { StoredRecord } from '../../record/record.ts';

export const RECORD_COLUMNS = [
  ...['run_id', 'job_name', 'job_type', 'lane', 'host', 'trigger'],
  ...['scheduled_at', 'started_at', 'finished_at', 'duration_ms', 'outcome', 'reason'],
  ...['slots', 'first_scheduled_at', 'attempts', 'http_status', 'error', 'error_code', 'request_id'],
  ...['policy_mode', 'date', 'country', 'timezone', 'should_run'],
] as const;

export type RecordFields = Pick<RecordJson, (typeof RECORD_COLUMNS)[number]>;

/** Each is absent where it would say what `record` implies. */
export interface Details {
  /** `job_name` holds the job's id. */
  name?: string | undefined;
  due?: number | undefined;
  projected?: true | undefined;
  settledBy?: 'receipt' | undefined;
  isRerun?: true | undefined;
}

export interface RecordData {
  record: RecordFields;
  schedule: string;
  cause: string | null;
  details?: Details | undefined;
}

export function toData(record: StoredRecord): RecordData {
  const { jobId, jobName, slot, schedule, cause } = record;
  const json = { ...jsonOf(record), job_name: jobId };
  const details: Details = {
    name: jobName === jobId ? undefined : jobName,
    due: slot?.due === slot?.at ? undefined : slot?.due,
    projected: record.projected,
    settledBy: record.settledBy,
    isRerun: record.isRerun,
  };
  return {
    record: Object.fromEntries(RECORD_COLUMNS.map((column) => [column, json[column]])) as RecordFields,
    schedule,
    cause,
    details: Object.values(details).some((value) => value !== undefined) ? details : undefined,
  };
}

export function fromData({ record, schedule, cause, details = {} }: RecordData): StoredRecord {
  const at = instantOf(record.scheduled_at);
  return {
    runId: record.run_id,
    jobId: record.job_name,
    jobName: details.name ?? record.job_name,
    jobType: record.job_type,
    lane: record.lane,
    host: record.host,
    trigger: record.trigger,
    slot: at === null ? null : { at, due: details.due ?? at },
    count: record.slots,
    firstAt: instantOf(record.first_scheduled_at),
    startedAt: instantOf(record.started_at),
    finishedAt: instantOf(record.finished_at),
    outcome: record.outcome,
    reason: record.reason,
    attempts: record.attempts,
    httpStatus: record.http_status,
    error: record.error,
    errorCode: record.error_code,
    requestId: record.request_id,
    ...(details.isRerun && { isRerun: true }),
    ...(details.settledBy && { settledBy: details.settledBy }),
    schedule,
    timezone: record.timezone,
    mode: record.policy_mode,
    country: record.country,
    shouldRun: record.should_run,
    projected: details.projected,
    cause,
  };
}

function instantOf(text: string | null): number | null {
  return text === null ? null : Date.parse(text);
}
