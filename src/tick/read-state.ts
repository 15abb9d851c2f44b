/** Reads from the store what the planner needs to know of jobs. */
import { groupBy } from '../lists/group-by.ts';
import { type Job, upstreamOf } from '../manifest/manifest.ts';
import { inForceSince } from '../plan/hosts.ts';
import { oldestOpenSlot, runsNeededFrom } from '../plan/needs.ts';
import { caughtUp } from '../plan/preview.ts';
import type { Rules } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import { startOf } from '../plan/start.ts';
import { isOnlyAccepted } from '../plan/upstream.ts';
import type { JobState } from '../record/cursor.ts';
import { dueOf, hasSlot, type Run, type RunOfSlot } from '../record/run.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readHosts } from '../store/tables/hosts.ts';
import { readJobs, type StoredJob, unknownJob } from '../store/tables/jobs.ts';
import { findLastExtraPass, findLastWanted, readActiveRunsOf, readRunsFrom } from '../store/tables/runs.ts';

export interface StoredSituation extends Situation {
  /** A write that was decided from this situation commits only if the job's row is still this one. */
  stored: StoredJob;
}

/** With the active runs alone, which is enough to tell whether a job is idle. */
export async function readActive(queries: Queries, rules: Rules, jobs: Job[], now: number) {
  const ids = jobs.map(({ id }) => id);
  // The rows come first, so that no run is older than its job's version.
  const rows = await readJobs(queries, ids);
  const active = groupBy(await readActiveRunsOf(queries, ids), ({ jobId }) => jobId);
  return jobs.map((job): StoredSituation => {
    const stored = rows.get(job.id) ?? unknownJob(job.id);
    const runs: Run[] = active.get(job.id) ?? [];
    const running = runs.find(({ state }) => state === 'running');
    const state = { cursor: stored.cursor, runs: runs.filter(hasSlot), periods: stored.summary.periods };
    return { job, rules, now, stored, running, state };
  });
}

/** Adds the other runs that a decision looks at. */
export async function withRecentRuns<T extends Situation>(queries: Queries, situations: T[]): Promise<T[]> {
  const starts = situations.map((each) => ({ jobId: each.job.id, from: runsNeededFrom(each) }));
  const recent = groupBy(await readRunsFrom(queries, starts), ({ jobId }) => jobId);
  return situations.map((each) => withRuns(each, recent.get(each.job.id) ?? []));
}

export function withRuns<T extends Situation>(situation: T, more: (RunOfSlot | undefined)[]): T {
  const all = [...situation.state.runs, ...more].filter((run) => run !== undefined);
  const runs = [...new Map(all.map((run) => [run.runId, run])).values()].sort(
    (a, b) => a.slot.at - b.slot.at,
  );
  return { ...situation, state: { ...situation.state, runs } };
}

/** Adds the jobs that it waits for, as far back as its open slots reach, or else an `earlier` one. */
export async function withUpstream<T extends Situation>(queries: Queries, situation: T, earlier = Infinity) {
  const { job, rules, now } = situation;
  if (job.after.length === 0) return situation;
  const since = Math.min(earlier, oldestOpenSlot(situation));
  const upstream = new Map<string, JobState>();
  for (const other of await readActive(queries, rules, upstreamOf(rules.settings, job), now)) {
    const jobId = other.job.id;
    const lastWanted = await findLastWanted(queries, jobId, since);
    const from = Math.min(lastWanted?.slot.at ?? 0, runsNeededFrom(other));
    const state = asStarted(withRuns(other, await readRunsFrom(queries, [{ jobId, from }])));
    const extraPass = await findLastExtraPass(queries, jobId);
    const counts = extraPass && !isOnlyAccepted(other.job, extraPass);
    upstream.set(jobId, { ...state, extraPassAt: counts ? dueOf(extraPass) : undefined });
  }
  return { ...situation, upstream };
}

/** All that a preview needs. */
export async function readSituations(queries: Queries, rules: Rules, jobs: Job[], now: number) {
  const situations: StoredSituation[] = [];
  for (const each of await readRecent(queries, rules, jobs, now)) {
    situations.push(await withUpstream(queries, each));
  }
  return situations;
}

/** Of one job, without the jobs that it waits for. */
export async function readSituation(queries: Queries, rules: Rules, job: Job, now: number) {
  const [situation] = await readRecent(queries, rules, [job], now);
  return situation as StoredSituation;
}

async function readRecent(queries: Queries, rules: Rules, jobs: Job[], now: number) {
  const active = await readActive(queries, rules, jobs, now);
  // A tick may have read an edit while the job's lane was busy. The edit then counts from that tick.
  const hosts = active.some((each) => startOf(each).edit) ? await readHosts(queries) : [];
  const self = hosts.find(({ stamp }) => stamp === rules.settings.source.stamp);
  const others = hosts.filter((host) => host !== self);
  const timed = active.map((each) => ({
    ...each,
    changedAt: self && inForceSince(each.job.id, self, others),
  }));
  return withRecentRuns(queries, timed);
}

/** The other job's lane may not have met its latest edit yet. */
function asStarted(situation: Situation): JobState {
  const { cursor, edit } = startOf(situation);
  return edit ? caughtUp(situation).state : { ...situation.state, cursor };
}
