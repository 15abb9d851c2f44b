/**
 * The replies, for the OpenAPI document. The compiler holds each to the fields of its type, and
 * test/server/openapi.test.ts to what the server really sends.
 */

import * as z from 'zod/mini';
import { array, nullable, optional } from 'zod/mini';
import type { BackfillResult } from '../backfill/result.ts';
import type { Holiday } from '../calendar/holidays.ts';
import type { Policy } from '../calendar/open-day.ts';
import { WEEKDAYS } from '../calendar/weekdays.ts';
import type { WorkdayCheck } from '../calendar/workday.ts';
import type { BlackoutView } from '../controls/blackouts.ts';
import type { PauseView } from '../controls/pauses.ts';
import type { GuardReport } from '../doctor/verify.ts';
import type { ExplainedRecord } from '../explain/causes.ts';
import type { Explanation } from '../explain/explain.ts';
import type { FindingJson } from '../health/finding.ts';
import type { Status } from '../health/status.ts';
import type { Preference } from '../record/controls.ts';
import type { RecordJson } from '../record/json.ts';
import { OUTCOMES } from '../record/reasons.ts';
import { RUN_STATES } from '../record/run.ts';
import type {
  Attempt,
  ExtraRun,
  JobReport,
  Report,
  SlotReport,
  Totals,
  Unrecorded,
} from '../report/shape.ts';
import type { AuditEntry } from '../store/tables/audit.ts';
import type { TimelineCell } from '../store/tables/timeline.ts';
import type { JobView } from '../views/jobs.ts';
import type { MonthSlot, MovedSlot } from '../views/month-slots.ts';
import type { Upcoming } from '../views/upcoming.ts';
import type { OpenSlot, OpenSlots } from './open-slots.ts';
import { type FindingGroup, type JobRow, type Overview, SHOWS, type ShownFinding } from './overview.ts';
import type { RunPlan } from './run-job.ts';
import type { FailedJob, Span, Timeline } from './timeline.ts';

/** Gives the schemas their names under `components`. */
export const NAMED = z.registry<{ id: string }>();

/** Later releases may add fields, and values to the lists of reasons, so neither is closed. */
export function shape<T>(id: string, fields: Record<keyof T, z.ZodMiniType>) {
  const schema = z.looseObject(fields);
  NAMED.add(schema, { id });
  return schema;
}

export const text = z.string();
export const flag = z.boolean();
export const count = z.int();
export const date = z.iso.date();
const time = z.iso.datetime({ offset: true });
const anyText = nullable(text);
const anyTime = nullable(time);
const anyCount = nullable(count);
const outcome = z.enum(OUTCOMES);
const params = z.record(text, text);
const result = nullable(z.record(text, z.number()));
const runState = z.enum(RUN_STATES);
const mode = z.enum(['workday', 'always']);
export const weekdays = array(z.enum(WEEKDAYS));

export const record = shape<RecordJson>('Record', {
  run_id: text,
  job_name: text,
  job_type: text,
  lane: text,
  host: text,
  trigger: text,
  scheduled_at: anyTime,
  due_at: anyTime,
  period_start: anyTime,
  period_end: anyTime,
  params: nullable(params),
  started_at: anyTime,
  finished_at: anyTime,
  duration_ms: anyCount,
  state: runState,
  outcome,
  reason: text,
  slots: anyCount,
  first_scheduled_at: anyTime,
  attempts: count,
  http_status: anyCount,
  result,
  error: anyText,
  error_message: anyText,
  error_code: anyText,
  request_id: anyText,
  settled_by: anyText,
  policy_mode: mode,
  date,
  country: text,
  timezone: text,
  should_run: flag,
  projected: optional(flag),
});

export const explainedRecord = shape<ExplainedRecord>('ExplainedRecord', {
  ...record.shape,
  cause: anyText,
  missed: nullable(z.looseObject({ slots: count, first: time, last: time })),
  first_slots: array(time),
});

export const pause = shape<PauseView>('Pause', {
  id: count,
  job_name: anyText,
  from: time,
  until: anyTime,
  by: text,
  note: anyText,
});

export const blackout = shape<BlackoutView>('Blackout', {
  id: anyCount,
  job_name: anyText,
  source: z.enum(['manifest', 'store']),
  by: anyText,
  note: anyText,
  start: z.union([date, time]),
  end: z.union([date, time]),
  from: time,
  until: time,
});

const policy = shape<Policy>('Policy', { mode, days: nullable(weekdays) });

export const job = shape<JobView>('Job', {
  name: text,
  description: anyText,
  type: text,
  lane: text,
  method: text,
  path: text,
  schedule: text,
  schedule_in_words: text,
  enabled: flag,
  destructive: flag,
  params: z.record(text, anyText),
  async: nullable(z.looseObject({ deadline: text })),
  expected_result: z.record(text, z.looseObject({ min: z.nullish(z.number()), max: z.nullish(z.number()) })),
  state: text,
  schedule_policy: shape<JobView['schedule_policy']>('SchedulePolicy', {
    ...policy.shape,
    calendar: text,
    roll: text,
    offset: count,
    hours: anyText,
    country: text,
    timezone: text,
    blackout_ranges: array(blackout),
  }),
  manifest_policy: policy,
  policy_overridden: flag,
  paused: flag,
  pause: nullable(pause),
  own_pause: nullable(pause),
  running_since: anyTime,
  after: array(text),
  waiting_for: array(text),
  last_result: nullable(record),
  next_run: anyTime,
  next_run_projected: flag,
});

export const preference = shape<Preference>('Preference', {
  schedule_type: text,
  schedule_days: array(text),
});

export const upcoming = shape<Upcoming>('Upcoming', {
  job_name: text,
  scheduled_at: time,
  due_at: time,
  period_start: anyTime,
  period_end: anyTime,
  projected: flag,
  should_run: flag,
  reason: text,
  detail: anyText,
});

export const movedSlot = shape<MovedSlot>('MovedSlot', { job_name: text, scheduled_at: time, due_at: time });

export const monthSlot = shape<MonthSlot>('MonthSlot', {
  ...movedSlot.shape,
  timezone: text,
  state: nullable(runState),
  reason: anyText,
  is_wanted: flag,
});

export const openSlots = shape<OpenSlots>('OpenSlots', {
  total: count,
  version: text,
  slots: array(
    shape<OpenSlot>('OpenSlot', {
      scheduled_at: anyTime,
      due_at: anyTime,
      version: text,
      record: explainedRecord,
    }),
  ),
});

export const runPlan = shape<RunPlan>('RunPlan', {
  scheduled_at: anyTime,
  due_at: anyTime,
  period_start: anyTime,
  period_end: anyTime,
  state: nullable(runState),
  refusal: nullable(z.looseObject({ reason: text, cause: text })),
});

export const explanation = shape<Explanation>('Explanation', {
  state: nullable(runState),
  outcome_unknown: flag,
  job_name: text,
  at: time,
  answer: text,
  summary: text,
  command: anyText,
  schedule: text,
  scheduled_at: anyTime,
  due_at: anyTime,
  period_start: anyTime,
  period_end: anyTime,
  previous_slot: anyTime,
  next_slot: anyTime,
  rules_from: nullable(z.enum(['record', 'manifest'])),
  rules: array(z.looseObject({ rule: text, passed: flag, detail: anyText })),
  record: nullable(record),
});

export const workdayCheck = shape<WorkdayCheck>('Verdict', {
  date,
  country: text,
  timezone: text,
  is_workday: flag,
  is_blackout: flag,
  should_run: flag,
  reason: text,
});

export const holiday = shape<Holiday>('Holiday', { date, name: text, source: text });

export const auditEntry = shape<AuditEntry>('AuditEntry', {
  id: count,
  at: time,
  user: text,
  source: text,
  host: text,
  action: text,
  job_name: anyText,
  before: nullable(z.record(text, z.unknown())),
  after: nullable(z.record(text, z.unknown())),
});

export const timeline = shape<Timeline>('Timeline', {
  buckets: array(time),
  until: time,
  cells: array(shape<TimelineCell>('TimelineCell', { job_name: text, bucket: count, outcome, count })),
  spans: array(
    shape<Span>('Span', { kind: text, job_name: anyText, from: time, until: time, detail: anyText }),
  ),
  failed: array(shape<FailedJob>('FailedJob', { job_name: text, due_at: time, failures: count })),
  failed_jobs: count,
});

const finding = shape<FindingJson>('Finding', {
  code: text,
  message: text,
  job_name: optional(text),
  since: optional(time),
  run_id: optional(text),
  error_code: optional(text),
  slots: optional(count),
  command: optional(text),
});
const shownFinding = shape<ShownFinding>('ShownFinding', { ...finding.shape, text });
const summary = {
  healthy: flag,
  name: text,
  environment: text,
  timezone: text,
  checked_at: time,
  last_tick_at: anyTime,
  tick_source: anyText,
  paused: flag,
};

export const status = shape<Status>('Status', {
  ...summary,
  problems: array(finding),
  warnings: array(finding),
});

export const overview = shape<Overview>('Overview', {
  ...summary,
  read_only: flag,
  pause: nullable(pause),
  guarded: flag,
  running: array(text),
  page: count,
  pages: count,
  findings: array(
    shape<FindingGroup>('FindingGroup', {
      key: text,
      is_problem: flag,
      cause: anyText,
      count,
      first: array(shownFinding),
    }),
  ),
  counts: countsOf(SHOWS),
  jobs: array(
    shape<JobRow>('JobRow', {
      ...job.shape,
      fires_at_most_daily: flag,
      last_result: nullable(explainedRecord),
      findings: array(shownFinding),
    }),
  ),
});

export const backfill = shape<BackfillResult>('Backfill', {
  job_name: text,
  records: array(
    z.union([record, z.looseObject({ ...record.shape, outcome: z.literal('RUN'), reason: z.null() })]),
  ),
  left: array(
    z.looseObject({ scheduled_at: time, due_at: time, reason: text, detail: text, command: anyText }),
  ),
  stopped: nullable(z.looseObject({ reason: text, detail: text, remaining: count })),
});

const reportedRun = {
  state: runState,
  reason: anyText,
  run_id: anyText,
  result,
  attempts: array(
    shape<Attempt>('Attempt', {
      attempt: count,
      trigger: text,
      started_at: anyTime,
      duration_ms: anyCount,
      outcome,
      reason: text,
    }),
  ),
};
const slotReport = shape<SlotReport>('SlotReport', {
  ...reportedRun,
  scheduled_at: time,
  due_at: time,
  period_start: anyTime,
  period_end: anyTime,
  cause: anyText,
  verdict: text,
  acknowledged: nullable(z.looseObject({ by: text, at: time, note: anyText })),
  command: anyText,
});
const jobReport = shape<JobReport>('JobReport', {
  job_name: text,
  timezone: text,
  from: time,
  until: time,
  ok: flag,
  complete: flag,
  totals: countsOf<keyof Totals>([
    'slots',
    'wanted',
    ...RUN_STATES,
    'acknowledged',
    'covered',
    'gaps',
    'extra_runs',
  ]),
  unrecorded: array(shape<Unrecorded>('Unrecorded', { reason: text, from: time, until: time })),
  slots: array(slotReport),
  extra_runs: array(
    shape<ExtraRun>('ExtraRun', {
      ...reportedRun,
      at: time,
      scheduled_at: anyTime,
      params: nullable(params),
    }),
  ),
});

export const report = shape<Report>('Report', { ok: flag, jobs: array(jobReport) });

export const guardReport = shape<GuardReport>('GuardReport', {
  url: text,
  jobs: count,
  keeps_receipts: nullable(flag),
  problems: array(z.looseObject({ code: text, job_name: anyText, message: text })),
  unused: array(z.looseObject({ method: text, path: text, destructive: flag })),
});

function countsOf<Key extends string>(keys: readonly Key[]) {
  return z.looseObject(Object.fromEntries(keys.map((key) => [key, count])));
}

export function pageOf(field: string, item: z.ZodMiniType) {
  return z.looseObject({ [field]: array(item), next_cursor: anyText });
}
