/** A record of formats 1 and 2: what became of a slot, of a span of slots, or of a manual run. */
import type { Mode } from '../../../calendar/open-day.ts';
import { isUnstarted, type Outcome, type Reason } from '../../../record/reasons.ts';
import type { RunResult, RunState, RunWithResult, Trigger } from '../../../record/run.ts';

/** The columns of `dispatch_runs`. The other tables have them as JSON. */
export interface Fields {
  run_id: string;
  /** The job's id. */
  job_name: string;
  job_type: string;
  lane: string;
  host: string;
  trigger: Trigger;
  scheduled_at: string | null;
  started_at: string | null;
  finished_at: string | null;
  outcome: Outcome;
  reason: Reason;
  slots: number | null;
  first_scheduled_at: string | null;
  attempts: number;
  http_status: number | null;
  error: string | null;
  error_code: string | null;
  request_id: string | null;
  policy_mode: Mode;
  country: string;
  timezone: string;
  should_run: boolean | number;
}

export interface OldRecord {
  record: Fields;
  schedule: string;
  cause: string | null;
  /** Only format 2 has them. `isRerun` marks a call by `backfill --again`. */
  details?: { name?: string; due?: number; projected?: true; settledBy?: 'receipt'; isRerun?: true };
}

const UNWANTED: Reason[] = ['holiday', 'weekend', 'off-day', 'calendar-unknown', 'merged'];
const IN_DOUBT: Reason[] = ['timeout', 'connection-lost', 'interrupted', 'abandoned'];

/** Slots that no handler ran for are `skipped` here, since the record alone does not say which were missed. */
export function runOf({ record, schedule, cause, details = {} }: OldRecord): RunWithResult {
  const at = instantOf(record.scheduled_at);
  const count = record.slots ?? 0;
  const result: RunResult = {
    outcome: record.outcome,
    reason: record.reason,
    trigger: record.trigger,
    host: record.host,
    attempt: record.attempts || undefined,
    startedAt: instantOf(record.started_at),
    finishedAt: instantOf(record.finished_at),
    httpStatus: record.http_status ?? undefined,
    error: record.error ?? undefined,
    errorCode: record.error_code ?? undefined,
    requestId: record.request_id ?? undefined,
    settledBy: details.settledBy,
    shouldRun: Boolean(record.should_run),
  };
  const unstarted = at === undefined && record.outcome === 'FAIL' ? 'missed' : 'skipped';
  return {
    runId: record.run_id,
    jobId: record.job_name,
    jobName: details.name ?? record.job_name,
    jobType: record.job_type,
    lane: record.lane,
    schedule,
    timezone: record.timezone,
    mode: record.policy_mode,
    country: record.country,
    projected: details.projected,
    state: stateIfStarted(result) ?? (details.isRerun ? 'unknown' : unstarted),
    slot: at === undefined ? null : { at, due: details.due ?? at },
    firstAt: count > 1 ? instantOf(record.first_scheduled_at) : undefined,
    count,
    isWanted: at === undefined || !UNWANTED.includes(record.reason),
    attempts: record.attempts,
    result,
    cause: cause ?? undefined,
  };
}

/** The alerts' queue and a job's last failure have the fields alone. */
export function runOfFields(record: Fields, schedule = ''): RunWithResult {
  return runOf({ record, schedule, cause: null });
}

function stateIfStarted(result: RunResult): RunState | undefined {
  if (result.outcome === 'PASS') return 'passed';
  if (isUnstarted({ outcome: result.outcome, reason: result.reason }) || !result.attempt) return undefined;
  if (result.reason === 'fence-unavailable' && result.httpStatus === 503 && !result.settledBy)
    return 'unknown';
  return IN_DOUBT.includes(result.reason) ? 'unknown' : 'failed';
}

function instantOf(text: string | null): number | undefined {
  return text === null ? undefined : Date.parse(text);
}
