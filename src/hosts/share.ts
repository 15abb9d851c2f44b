/** What is this host's to decide, when others use the store too. */
import type { Job } from '../manifest/manifest.ts';
import { inForceSince, leaderOf } from '../plan/hosts.ts';
import type { Host } from '../record/host.ts';
import { readOutline } from '../store/tables/hosts.ts';
import type { Round } from '../tick/lane.ts';
import { arrive, hostsAround, isStandbyAmong } from './arrive.ts';

export interface Share {
  /** The jobs of the lane, but for those that are left to another host. */
  jobs: Job[];
  /** When this host's version of a job came into force. */
  changedAt(job: Job): number;
}

/** Asked under the lane's lock, since a deploy may have come while we waited: here or on another host. */
export async function shareOf(round: Round, now: number): Promise<Share> {
  const { dispatcher, lane, lock, settings } = round;
  const known = await hostsAround(lock.sql, dispatcher.host, settings);
  const hosts =
    known.self?.stamp === settings.source.stamp &&
    !(await isStandbyAmong(lock.sql, settings, known.others, now))
      ? { self: known.self, others: known.others }
      : await arrive(dispatcher, lock.sql, settings, now);
  if (hosts === 'standby') return { jobs: [], changedAt: () => now };

  const { self, others } = hosts;
  const leader = leaderOf(self, others, now);
  const jobs = leader.state === self.state ? await jobsAgreedWith(leader, self, round) : [];
  return {
    jobs: jobs.filter((job) => job.lane === lane),
    changedAt: ({ id }) => inForceSince(id, self, others),
  };
}

async function jobsAgreedWith(leader: Host, self: Host, { lock, settings }: Round): Promise<Job[]> {
  if (leader.digest === self.digest) return settings.jobs;
  const { agreedJobs } = await import('../manifest/outline.ts');
  const ours = await readOutline(lock.sql, self);
  const theirs = await readOutline(lock.sql, leader);
  const agreed = ours && theirs ? agreedJobs(ours, theirs) : new Set();
  return settings.jobs.filter(({ id }) => agreed.has(id));
}
