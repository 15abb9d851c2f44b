/** Which of the hosts that share a store decides, and since when. */
import type { Restore } from '../record/controls.ts';
import { HOST_STATES, type Host } from '../record/host.ts';
import { DAY, MINUTE } from '../time/duration.ts';

const SILENCE = 3 * MINUTE;

/** How long a host that no longer ticks is remembered. */
export const HOST_MEMORY = 7 * DAY;

export function isTicking({ at }: Host, now: number): boolean {
  return Math.abs(now - at) <= SILENCE;
}

/** Of the hosts that are in the best state, the one whose manifest changed last. */
export function leaderOf(self: Host, others: Host[], now: number): Host {
  const order = (a: Host, b: Host) =>
    HOST_STATES.indexOf(b.state) - HOST_STATES.indexOf(a.state) || b.rank - a.rank;
  return [self, ...others.filter((host) => isTicking(host, now))].sort(order)[0] ?? self;
}

/** Whether it is the leader, or is like the leader in all that counts. */
export function isDeciding(self: Host, others: Host[], now: number): boolean {
  const { digest, state } = leaderOf(self, others, now);
  return digest === self.digest && state === self.state;
}

/** A host whose env file switches it off is a standby while another is on, even if that one is down. */
export function isStandby(
  env: { enabled: boolean },
  others: Host[],
  now: number,
  restore: Restore | undefined,
): boolean {
  return (
    !env.enabled &&
    others.some((host) => host.state !== 'off' && silenceOf(host, now, restore) <= HOST_MEMORY)
  );
}

/** The time that a restored store has forgotten does not count, since the host may have ticked in it. */
function silenceOf({ at }: Host, now: number, restore: Restore | undefined): number {
  const forgotten = restore && at <= restore.from ? restore.until - restore.from : 0;
  return now - at - forgotten;
}

/** A host that is behind leaves the jobs that it lacks as they are, for when their host comes back. */
export function mayRetireJobs(self: Host, others: Host[], now: number): boolean {
  const isBehind = others.some(
    ({ rank, digest, state }) => rank > self.rank && digest !== self.digest && state !== 'off',
  );
  return !isBehind && leaderOf(self, others, now).state === self.state;
}

/** When this host's version of a job came into force: when a tick first read it, or when it took over from another. */
export function inForceSince(jobId: string, self: Host, others: Host[]): number {
  const { at: read = self.since, digests = [] } =
    self.changedEarlier.find((each) => each.jobId === jobId) ?? {};
  const differing = others.filter(({ digest }) => digest !== self.digest && !digests.includes(digest));
  return Math.max(read, ...differing.map(({ decidedAt }) => decidedAt));
}
