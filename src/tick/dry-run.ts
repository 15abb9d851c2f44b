import { hostname } from 'node:os';
import { chosenJobs } from '../config/manifest.ts';
import { type JobState, NEW_JOB, planJob } from '../plan/decide.ts';
import type { Rules } from '../plan/rules.ts';
import { claimRecord, type RunRecord, type StoredRecord, skipRecord } from '../record/record.ts';
import { stampAt } from './dispatcher.ts';
import { type ManualRun, refused, skipCauseOfManual } from './manual.ts';

export type PlannedRecord =
  RunRecord | (Omit<RunRecord, 'outcome' | 'reason'> & { outcome: 'RUN'; reason: null });

/** The records that a pass over every lane would make at `now`. */
export function previewTick(rules: Rules, states: Map<string, JobState>, now: number): PlannedRecord[] {
  const stamp = () => stampAt(now, hostname());
  return rules.settings.jobs.flatMap((job) => {
    const { skips, run } = planJob(job, states.get(job.name) ?? NEW_JOB, rules, now);
    const skipped = skips.map((skip) => skipRecord(job, skip, rules, stamp()).record);
    return run ? [...skipped, asCall(claimRecord(job, run.slot, rules, stamp()))] : skipped;
  });
}

export function previewManual(rules: Rules, { names, force }: ManualRun, now: number): PlannedRecord[] {
  return chosenJobs(rules.settings, names).map((job) => {
    const stored = claimRecord(job, null, rules, stampAt(now, hostname()));
    const stop = skipCauseOfManual(job, rules, now, force);
    return stop ? refused(stored, stop).record : asCall(stored);
  });
}

function asCall({ record }: StoredRecord): PlannedRecord {
  return { ...record, outcome: 'RUN', reason: null, started_at: null, attempts: 0, error: null };
}
