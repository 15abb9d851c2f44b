import type { Mode } from '../calendar/open-day.ts';
import { dateAt, formatInstant } from '../time/zone.ts';
import type { Outcome, Reason } from './reasons.ts';
import { durationOf, type StoredRecord, type Trigger } from './record.ts';

/** A record as the log, `--json` and the API show it. */
export interface RecordJson {
  run_id: string;
  job_name: string;
  job_type: string;
  lane: string;
  host: string;
  trigger: Trigger;
  scheduled_at: string | null;
  due_at: string | null;
  started_at: string | null;
  finished_at: string | null;
  duration_ms: number | null;
  outcome: Outcome;
  reason: Reason;
  slots: number | null;
  first_scheduled_at: string | null;
  attempts: number;
  http_status: number | null;
  error: string | null;
  error_code: string | null;
  request_id: string | null;
  settled_by: 'receipt' | null;
  policy_mode: Mode;
  date: string;
  country: string;
  timezone: string;
  should_run: boolean;
  /** Present when projected holidays had a say in it. */
  projected?: true;
}

export function jsonOf(record: StoredRecord): RecordJson {
  const { slot, startedAt, finishedAt, timezone } = record;
  const shown = (instant: number | null | undefined) =>
    instant == null ? null : formatInstant(instant, timezone);
  return {
    run_id: record.runId,
    job_name: record.jobName,
    job_type: record.jobType,
    lane: record.lane,
    host: record.host,
    trigger: record.trigger,
    scheduled_at: shown(slot?.at),
    due_at: shown(slot?.due),
    started_at: shown(startedAt),
    finished_at: shown(finishedAt),
    duration_ms: durationOf(record),
    outcome: record.outcome,
    reason: record.reason,
    slots: record.count,
    first_scheduled_at: shown(record.firstAt),
    attempts: record.attempts,
    http_status: record.httpStatus,
    error: record.error,
    error_code: record.errorCode,
    request_id: record.requestId,
    settled_by: record.settledBy ?? null,
    policy_mode: record.mode,
    date: dateAt(slot?.due ?? startedAt ?? finishedAt ?? 0, timezone),
    country: record.country,
    timezone,
    should_run: record.shouldRun,
    ...(record.projected && { projected: true }),
  };
}
