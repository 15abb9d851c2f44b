/** Which of the hosts that share a store decides, and where one goes on when it takes over. */
import type { Job } from '../manifest/manifest.ts';
import { HOST_STATES, type Host } from '../record/host.ts';
import type { Cursor } from '../record/job-state.ts';
import { nextSlot, previousSlot, timetableOf } from '../schedule/slots.ts';
import { MINUTE } from '../time/duration.ts';
import { hasSchedule } from './cursor.ts';

const SILENCE = 3 * MINUTE;

export function isTicking({ at }: Host, now: number): boolean {
  return Math.abs(now - at) <= SILENCE;
}

/** Of the hosts that are in the best state, the one whose manifest changed last. */
export function leaderOf(self: Host, others: Host[], now: number): Host {
  const order = (a: Host, b: Host) =>
    HOST_STATES.indexOf(b.state) - HOST_STATES.indexOf(a.state) || b.rank - a.rank;
  return [self, ...others.filter((host) => isTicking(host, now))].sort(order)[0] ?? self;
}

/** A host that is behind leaves the jobs that it lacks as they are, for when their host comes back. */
export function mayRetireJobs(self: Host, others: Host[], now: number): boolean {
  const isBehind = others.some(({ rank, digest }) => rank > self.rank && digest !== self.digest);
  return !isBehind && leaderOf(self, others, now).state === self.state;
}

/**
 * From when a job counts as this host's, if another manifest had it until now. Unlike an edit, which starts a job
 * at this minute, that lies in the past, so the slots that were left alone run late or are missed.
 */
export function takenOverAt(job: Job, cursor: Cursor | undefined, self: Host, others: Host[]) {
  const isOwn = cursor?.enabled && hasSchedule(cursor, job);
  const differing = others.filter(({ digest }) => digest !== self.digest);
  if (isOwn || !job.enabled || self.state === 'off' || self.since === self.at || differing.length === 0)
    return undefined;
  const theirEnd = Math.max(...differing.map(({ soundAt }) => soundAt));
  const leftAlone = cursor?.enabled ? halfwayToNext(cursor) : self.soundBefore;
  return Math.min(self.at, Math.max(cursor?.at ?? 0, self.since, Math.min(theirEnd, leftAlone)));
}

/** A slot of ours that lies nearer to their last than to their next was served by that last one. */
function halfwayToNext(cursor: Cursor): number {
  const theirs = timetableOf(cursor);
  const [last, next] = [previousSlot(theirs, cursor.at), nextSlot(theirs, cursor.at)];
  return Math.floor(((last ?? cursor.at) + (next ?? Infinity)) / 2);
}
