/** What is this host's to decide, when others use the store too. */
import type { Job } from '../manifest/manifest.ts';
import { leaderOf, takenOverAt } from '../plan/hosts.ts';
import type { Host } from '../record/host.ts';
import type { JobState } from '../record/job-state.ts';
import { readOutline } from '../store/tables/hosts.ts';
import type { Pass } from '../tick/lane.ts';
import { arrive, hostsAround } from './arrive.ts';

export interface Share {
  /** The jobs of the lane, but for those that are left to another host. */
  jobs: Job[];
  /** Set for a job that is being taken over from another manifest. */
  takenOverAt(job: Job, state: JobState): number | undefined;
}

/** Asked under the lane's lock, since a deploy may have come while we waited: here or on another host. */
export async function shareOf(pass: Pass, now: number): Promise<Share> {
  const { dispatcher, lane, lock, settings } = pass;
  const known = await hostsAround(lock.sql, dispatcher.host, settings);
  const { self, others } =
    known.self?.stamp === settings.source.stamp
      ? { ...known, self: known.self }
      : await arrive(dispatcher, lock.sql, settings, now);
  const leader = leaderOf(self, others, now);
  const jobs = leader.state === self.state ? await agreedJobs(pass, self, leader) : [];
  return {
    jobs: jobs.filter((job) => job.lane === lane),
    takenOverAt: (job, { cursor }) => takenOverAt(job, cursor, self, others),
  };
}

async function agreedJobs({ lock, settings }: Pass, self: Host, leader: Host): Promise<Job[]> {
  if (leader.digest === self.digest) return settings.jobs;
  const [ours, theirs] = [await readOutline(lock.sql, self), await readOutline(lock.sql, leader)];
  const conducts = new Map(theirs?.jobs.map(({ id, conduct }) => [id, conduct]));
  const agreed = new Set(
    ours?.jobs.filter(({ id, conduct }) => conducts.get(id) === conduct).map(({ id }) => id),
  );
  return settings.jobs.filter(({ id }) => agreed.has(id));
}
