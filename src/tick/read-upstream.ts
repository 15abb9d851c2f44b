import { type Job, upstreamOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { lateUpTo } from '../plan/judge-slot.ts';
import { type JobState, NEW_JOB, type Upstream } from '../record/job-state.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readStates } from '../store/tables/cursors.ts';
import { readPassings } from '../store/tables/passings.ts';

/** What the jobs before this one have passed, as far as it matters to slots that are due from `since` on. */
export async function readUpstream(
  queries: Queries,
  settings: Settings,
  job: Job,
  since: number,
  now: number,
): Promise<Upstream> {
  const passings: Upstream['passings'] = new Map();
  for (const { id } of upstreamOf(settings, job)) passings.set(id, await readPassings(queries, id, since));
  return { passings, upTo: now };
}

/** A tick reads this only for a job that has a slot to judge, since most have none. */
export async function withUpstream(
  queries: Queries,
  settings: Settings,
  job: Job,
  state: JobState,
  now: number,
): Promise<JobState> {
  if (job.after.length === 0) return state;
  const since = Math.min(lateUpTo(job, now), state.cursor?.at ?? now);
  return { ...state, upstream: await readUpstream(queries, settings, job, since, now) };
}

/** All that a preview needs to know of the jobs' past, by id. A few `chosen` cost little among thousands. */
export async function readWholeStates(
  queries: Queries,
  settings: Settings,
  now: number,
  chosen?: Job[],
): Promise<Map<string, JobState>> {
  const states = await readStates(
    queries,
    now,
    chosen?.map(({ id }) => id),
  );
  for (const job of (chosen ?? settings.jobs).filter(({ after }) => after.length > 0)) {
    states.set(job.id, await withUpstream(queries, settings, job, states.get(job.id) ?? NEW_JOB, now));
  }
  return states;
}
