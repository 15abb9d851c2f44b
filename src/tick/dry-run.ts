import { hostname } from 'node:os';
import { chosenJobs } from '../config/manifest.ts';
import { decide } from '../plan/decide.ts';
import { claimRecord, MANUAL, skipRecord } from '../plan/records.ts';
import { type Rules, skipCauseOfManual } from '../plan/rules.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import { asSkipped, type StoredRecord } from '../record/record.ts';
import { stampAt } from './dispatcher.ts';
import type { ManualRun } from './manual.ts';

export type PlannedRecord =
  RecordJson | (Omit<RecordJson, 'outcome' | 'reason'> & { outcome: 'RUN'; reason: null });

/** The records that a pass over every lane would make at `now`. */
export function previewTick(rules: Rules, states: Map<string, JobState>, now: number): PlannedRecord[] {
  const stamp = () => stampAt(now, hostname());
  return rules.settings.jobs.flatMap((job) => {
    const decision = decide(job, states.get(job.id) ?? NEW_JOB, rules, now);
    const skipped = decision.skips.map((skip) => jsonOf(skipRecord(job, skip, rules, stamp())));
    if (decision.kind !== 'run') return skipped;
    return [
      ...skipped,
      asCall(claimRecord(job, { trigger: 'schedule', slot: decision.slot }, rules, stamp())),
    ];
  });
}

export function previewManual(rules: Rules, { names, force }: ManualRun, now: number): PlannedRecord[] {
  return chosenJobs(rules.settings, names).map((job) => {
    const record = claimRecord(job, MANUAL, rules, stampAt(now, hostname()));
    const cause = skipCauseOfManual(job, rules, now, force);
    return cause ? jsonOf(asSkipped(record, cause)) : asCall(record);
  });
}

function asCall(record: StoredRecord): PlannedRecord {
  return { ...jsonOf(record), outcome: 'RUN', reason: null, started_at: null, attempts: 0, error: null };
}
