import { hostname } from 'node:os';
import type { Job } from '../config/manifest.ts';
import { chosenJobs } from '../config/manifest.ts';
import { decide } from '../plan/decide.ts';
import { claimRecord, MANUAL, skipRecord } from '../plan/records.ts';
import { type Rules, skipCauseOfManual } from '../plan/rules.ts';
import { withPassings } from '../plan/upstream.ts';
import type { Passing } from '../record/job-state.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import { asSkipped, type StoredRecord } from '../record/record.ts';
import { stampAt } from './dispatcher.ts';
import type { ManualRun } from './manual.ts';

export type PlannedRecord =
  RecordJson | (Omit<RecordJson, 'outcome' | 'reason'> & { outcome: 'RUN'; reason: null });

/** The records that a tick would make at `now`, if every call passed. */
export function previewTick(rules: Rules, known: Map<string, JobState>, now: number): PlannedRecord[] {
  const stamp = () => stampAt(now, hostname());
  const [states, passings] = [new Map(known), new Map<string, Passing[]>()];
  const records: PlannedRecord[] = [];
  /** Says whether the job may have more to do. */
  const pass = (job: Job) => {
    const state = states.get(job.id) ?? NEW_JOB;
    const decision = decide(job, withPassings(state, passings), rules, now);
    const { kind, cursor, skips, owedSlot } = decision;
    states.set(job.id, {
      ...state,
      cursor,
      gap: undefined,
      owed: kind === 'run' || owedSlot ? undefined : state.owed,
    });
    records.push(...skips.map((skip) => jsonOf(skipRecord(job, skip, rules, stamp()))));
    if (decision.kind === 'run') {
      passings.set(job.id, [...(passings.get(job.id) ?? []), decision.slot]);
      records.push(asCall(claimRecord(job, { trigger: 'schedule', slot: decision.slot }, rules, stamp())));
    }
    return kind === 'wait' || decision.hasMore;
  };
  for (let [jobs, before] = [rules.settings.jobs, -1]; records.length > before; jobs = jobs.filter(pass))
    before = records.length;
  return records;
}

export function previewManual(rules: Rules, { names, force }: ManualRun, now: number): PlannedRecord[] {
  return chosenJobs(rules.settings, names).map((job) => {
    const record = claimRecord(job, MANUAL, rules, stampAt(now, hostname()));
    const cause = skipCauseOfManual(job, rules, now, force);
    return cause ? jsonOf(asSkipped(record, cause)) : asCall(record);
  });
}

export function asCall(record: StoredRecord): PlannedRecord {
  return { ...jsonOf(record), outcome: 'RUN', reason: null, started_at: null, attempts: 0, error: null };
}
