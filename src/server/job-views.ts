import type { Job } from '../manifest/manifest.ts';
import { type JobView, viewJobs } from '../views/jobs.ts';
import type { Context } from './route.ts';

/** While the manifest is refused, the last valid one is shown, and none of its jobs will run. */
export async function showJobs({ snapshot, store, rules, now }: Context, jobs: Job[]): Promise<JobView[]> {
  const views = await viewJobs(store.sql, rules, jobs, now);
  if (snapshot.inspection.settings) return views;
  return views.map((view) => ({
    ...view,
    state: 'manifest-refused',
    next_run: null,
    next_run_projected: false,
  }));
}

/** Every word must be somewhere in the job's name, description, path or lane. */
export function searchJobs(jobs: Job[], q = ''): Job[] {
  const words = q.normalize().toLowerCase().match(/\S+/g);
  if (!words) return jobs;
  return jobs.filter(({ name, description, path, lane }) => {
    const text = [name, description, path, lane].join(' ').normalize().toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
