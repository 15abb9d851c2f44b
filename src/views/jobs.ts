import type { Policy } from '../calendar/open-day.ts';
import type { Move } from '../calendar/roll.ts';
import { type BlackoutView, listBlackouts } from '../controls/blackouts.ts';
import { type PauseView, viewPause } from '../controls/pauses.ts';
import type { Job } from '../manifest/manifest.ts';
import { restsOnProjection } from '../plan/due.ts';
import { findUnfinished, nextRun } from '../plan/preview.ts';
import { calendarOf, overridden, pauseAt, policyOf, type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { isInForce } from '../record/controls.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { jsonOf, type RecordJson } from '../record/json.ts';
import type { Queries } from '../store/engine/sql.ts';
import { openCalls } from '../store/tables/pending.ts';
import { readResults } from '../store/tables/results.ts';
import { readWholeStates } from '../tick/read-upstream.ts';
import { formatInstant } from '../time/zone.ts';
import { timingInWords } from './move-words.ts';

const STATES = ['disabled', 'destructive-disabled', 'paused', 'blackout'] as const;

/** A job as the manifest and the controls leave it. */
export interface JobView extends Pick<Job, 'name' | 'description' | 'type' | 'lane' | 'method' | 'path'> {
  schedule: string;
  schedule_in_words: string;
  schedule_policy: Policy & {
    calendar: string;
    roll: Move['roll'] | 'none';
    offset: number;
    country: string;
    timezone: string;
    blackout_ranges: BlackoutView[];
  };
  /** What the manifest says, whatever overrides it. */
  manifest_policy: Policy;
  policy_overridden: boolean;
  enabled: boolean;
  destructive: boolean;
  /** Only the API knows `manifest-refused`. */
  state: 'active' | 'manifest-refused' | (typeof STATES)[number];
  paused: boolean;
  /** The latest in force, which may be that of every job. */
  pause: PauseView | null;
  own_pause: PauseView | null;
  /** When the call that is in flight began. */
  running_since: string | null;
  /** The jobs that must pass first, and those that a due slot is waiting for. */
  after: string[];
  waiting_for: string[];
  last_result: RecordJson | null;
  /** When the next slot that will be called is due. */
  next_run: string | null;
  next_run_projected: boolean;
}

export async function viewJobs(queries: Queries, rules: Rules, jobs: Job[], now: number): Promise<JobView[]> {
  const chosen = jobs === rules.settings.jobs ? undefined : jobs;
  const results = await readResults(
    queries,
    chosen?.map(({ id }) => id),
  );
  const states = await readWholeStates(queries, rules.settings, now, chosen);
  const calls = (await openCalls(queries)).filter(({ deadline }) => deadline > now);
  return jobs.map((job) => {
    const { name, description, type, lane, method, path, enabled, destructive, timezone } = job;
    const [pause, next] = [pauseAt(job, now, rules), nextRun(job, states.get(job.id) ?? NEW_JOB, rules, now)];
    const [cause, latest] = [skipCauseOfSlot(job, now, rules), results.get(job.id)?.latest];
    const own = rules.controls.pauses.find((each) => each.job === job.id && isInForce(each, now));
    const started = calls.find(({ record }) => record.jobId === job.id)?.record.startedAt;
    return {
      ...{ name, description, type, lane, method, path, enabled, destructive },
      schedule: job.schedule.text,
      schedule_in_words: timingInWords(job, policyOf(job, rules)),
      schedule_policy: {
        ...policyOf(job, rules),
        calendar: job.calendar,
        ...(job.move ?? { roll: 'none', offset: 0 }),
        country: calendarOf(job, rules).country,
        timezone,
        blackout_ranges: listBlackouts(rules, [job]),
      },
      manifest_policy: overridden(job, undefined),
      policy_overridden: rules.controls.policies.has(job.id),
      state: STATES.find((state) => state === cause?.reason) ?? 'active',
      paused: pause !== undefined,
      pause: pause ? viewPause(pause, timezone, job.name) : null,
      own_pause: own ? viewPause(own, timezone) : null,
      running_since: started ? formatInstant(started, timezone) : null,
      after: job.after,
      waiting_for: awaitedBy(job, states.get(job.id) ?? NEW_JOB, rules, now),
      last_result: latest ? jsonOf(latest) : null,
      next_run: next ? formatInstant(next.due, timezone) : null,
      next_run_projected: next !== undefined && restsOnProjection(job, next, rules),
    };
  });
}

function awaitedBy(job: Job, state: JobState, rules: Rules, now: number): string[] {
  const unfinished = job.after.length > 0 ? findUnfinished(job, state, rules, now) : undefined;
  return unfinished?.kind === 'wait' ? unfinished.awaited.map(({ name }) => name) : [];
}
