/** The records that decisions become. */

import type { Job } from '../manifest/manifest.ts';
import { asSkipped, type StoredRecord, type Trigger } from '../record/record.ts';
import { type Slot, slotAt } from '../record/slot.ts';
import { restsOnProjection } from './due.ts';
import { calendarOf, policyOf, type Rules, skipCauseOfManual, skipCauseOfSlot } from './rules.ts';
import type { Skip } from './skips.ts';

/** Who makes a record, and when. */
export interface Stamp {
  runId: string;
  host: string;
  now: number;
}

/** What a call is for. */
export type Run = { trigger: 'manual'; slot: null } | { trigger: Exclude<Trigger, 'manual'>; slot: Slot };

export const MANUAL: Run = { trigger: 'manual', slot: null };

/** What a claim stores: the record that stands if its process is never heard of again. */
export function claimRecord(job: Job, { trigger, slot }: Run, rules: Rules, stamp: Stamp): StoredRecord {
  const { runId, host, now } = stamp;
  return {
    ...{ runId, host, trigger, slot },
    ...{ jobId: job.id, jobName: job.name, jobType: job.type, lane: job.lane },
    count: slot && 1,
    firstAt: null,
    startedAt: now,
    finishedAt: null,
    outcome: 'FAIL',
    reason: 'interrupted',
    attempts: 1,
    httpStatus: null,
    error: 'the process ended during the call, which may have run',
    errorCode: null,
    requestId: null,
    schedule: job.schedule.text,
    timezone: job.timezone,
    mode: policyOf(job, rules).mode,
    country: calendarOf(job, rules).country,
    // Only a manual run can be forced past a rule.
    shouldRun: trigger !== 'manual' || !skipCauseOfManual(job, rules, now, false),
    projected: restsOnProjection(job, slot ?? slotAt(now), rules) || undefined,
    cause: null,
  };
}

export function skipRecord(job: Job, skip: Skip, rules: Rules, stamp: Stamp): StoredRecord {
  const { reason, firstAt, last, count, timetable } = skip;
  const isMisfire = reason === 'misfire';
  const record = claimRecord({ ...job, ...timetable }, { trigger: 'schedule', slot: last }, rules, stamp);
  return {
    ...asSkipped(record, skip),
    count,
    firstAt: isMisfire || count > 1 ? firstAt : null,
    shouldRun: isMisfire && !skipCauseOfSlot(job, last.due, rules),
  };
}
