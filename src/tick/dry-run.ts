import { hostname } from 'node:os';
import { chosenJobs, type Job } from '../manifest/manifest.ts';
import { decide } from '../plan/decide.ts';
import { claimRecord, MANUAL, skipRecord } from '../plan/records.ts';
import { type Rules, skipCauseOfManual } from '../plan/rules.ts';
import { withPassings } from '../plan/upstream.ts';
import { type JobState, NEW_JOB, type Passing } from '../record/job-state.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import { asSkipped, type StoredRecord } from '../record/record.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readStates } from '../store/tables/cursors.ts';
import { stampAt } from './dispatcher.ts';
import type { ManualRun } from './manual.ts';
import { withUpstream } from './read-upstream.ts';

export type PlannedRecord =
  RecordJson | (Omit<RecordJson, 'outcome' | 'reason'> & { outcome: 'RUN'; reason: null });

/** The records that a tick would make at `now`, if every call passed. Without a store, every job is new. */
export async function previewTick(
  rules: Rules,
  store: Queries | undefined,
  now: number,
): Promise<PlannedRecord[]> {
  const stamp = () => stampAt(now, hostname());
  const states = store ? await readStates(store, now) : new Map<string, JobState>();
  const passings = new Map<string, Passing[]>();
  const records: PlannedRecord[] = [];
  /** What has passed before is read only where what passes in this tick is not enough. */
  const decideFor = async (job: Job, state: JobState) => {
    if (!store || job.after.length === 0) return decide(job, state, rules, now);
    const decision = decide(job, { ...state, upstream: { passings, upTo: now } }, rules, now);
    if (decision.kind !== 'wait' && decision.skips.length === 0) return decision;
    return decide(
      job,
      withPassings(await withUpstream(store, rules.settings, job, state, now), passings),
      rules,
      now,
    );
  };
  /** Says whether the job may have more to do. */
  const pass = async (job: Job) => {
    const state = states.get(job.id) ?? NEW_JOB;
    const decision = await decideFor(job, state);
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
  for (let [jobs, before] = [rules.settings.jobs, -1]; records.length > before; ) {
    before = records.length;
    const left: Job[] = [];
    for (const job of jobs) if (await pass(job)) left.push(job);
    jobs = left;
  }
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
