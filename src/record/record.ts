import { COUNTRY } from '../calendar/verdict.ts';
import type { Job, Mode } from '../config/manifest.ts';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import type { Skip } from '../plan/decide.ts';
import { firstSkipCause, policyOf, type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { dateAt, formatInstant } from '../time/zone.ts';

const OUTCOMES = ['PASS', 'SKIP', 'FAIL'] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Trigger = 'schedule' | 'manual';

export type SkipReason =
  | 'holiday'
  | 'weekend'
  | 'off-day'
  | 'calendar-unknown'
  | 'blackout'
  | 'paused'
  | 'disabled'
  | 'destructive-disabled'
  | 'misfire'
  | 'maintenance'
  | 'already-running';

export type FailReason =
  | 'api-error'
  | 'fence-unavailable'
  | 'redirect'
  | 'http-status'
  | 'unexpected-reply'
  | 'unreachable'
  | 'timeout'
  | 'connection-lost'
  | 'interrupted';

export type Reason = 'ok' | SkipReason | FailReason;

/** The one shape of the log, the history, a tick's `--json` and the API. */
export interface RunRecord {
  run_id: string;
  job_name: string;
  job_type: string;
  lane: string;
  host: string;
  trigger: Trigger;
  scheduled_at: string | null;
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
  policy_mode: Mode;
  date: string;
  country: string;
  timezone: string;
  should_run: boolean;
}

/** A record with what `explain` will want to know after the manifest has changed. */
export interface StoredRecord {
  record: RunRecord;
  schedule: string;
  cause: string | null;
}

/** Who makes a record, and when. */
export interface Stamp {
  runId: string;
  host: string;
  now: number;
}

export function parseOutcome(text: string): Outcome {
  const outcome = OUTCOMES.find((each) => each === text.toUpperCase());
  if (outcome) return outcome;
  throw new InputError(`expected PASS, SKIP or FAIL, found ${quote(text)}`);
}

/** What a claim stores: the record that stands if its process is never heard of again. */
export function claimRecord(
  job: Job,
  slot: number | null,
  rules: Rules,
  { runId, host, now }: Stamp,
): StoredRecord {
  const trigger = slot === null ? 'manual' : 'schedule';
  const record: RunRecord = {
    run_id: runId,
    job_name: job.name,
    job_type: job.type,
    lane: job.lane,
    host,
    trigger,
    scheduled_at: slot === null ? null : formatInstant(slot, job.timezone),
    started_at: formatInstant(now, job.timezone),
    finished_at: null,
    duration_ms: null,
    outcome: 'FAIL',
    reason: 'interrupted',
    slots: slot === null ? null : 1,
    first_scheduled_at: null,
    attempts: 1,
    http_status: null,
    error: 'the process ended during the call, which may have run',
    error_code: null,
    request_id: null,
    policy_mode: policyOf(job, rules).mode,
    date: dateAt(slot ?? now, job.timezone),
    country: COUNTRY,
    timezone: job.timezone,
    // Only a manual run can be forced past a rule.
    should_run: slot !== null || !firstSkipCause({ job, slot: now, moment: now, trigger }, rules),
  };
  return { record, schedule: job.schedule.text, cause: null };
}

export function skipRecord(job: Job, skip: Skip, rules: Rules, stamp: Stamp): StoredRecord {
  const { reason, cause, first, last, count, timetable } = skip;
  const isMisfire = reason === 'misfire';
  const { record, schedule } = claimRecord({ ...job, ...timetable }, last, rules, stamp);
  return {
    schedule,
    cause,
    record: {
      ...asSkipped(record, reason),
      slots: count,
      first_scheduled_at: isMisfire || count > 1 ? formatInstant(first, record.timezone) : null,
      should_run: isMisfire && !skipCauseOfSlot(job, last, rules),
    },
  };
}

/** A skip has no start and no duration. It is finished when it is decided. */
export function asSkipped(record: RunRecord, reason: SkipReason): RunRecord {
  const times = { started_at: null, finished_at: record.started_at };
  return { ...record, ...times, outcome: 'SKIP', reason, attempts: 0, error: null };
}
