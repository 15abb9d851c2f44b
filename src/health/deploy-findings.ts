/** Hosts that differ, and what a tick has noticed of a rename or of its store. */
import { hostname } from 'node:os';
import { findHost } from '../hosts/arrive.ts';
import { isDeciding, isStandby, isTicking } from '../plan/hosts.ts';
import type { Host } from '../record/host.ts';
import { WENT_BACK } from '../store/mark.ts';
import { MINUTE } from '../time/duration.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

/** Longer than a restart of the API takes. */
const RESTART = 10 * MINUTE;

export function* checkDeploys({ hosts, notices, controls, now }: Facts): Generator<Finding> {
  const ticking = hosts.filter((host) => isTicking(host, now));
  const [leader, ...rest] = ticking
    .filter(({ state }) => state === 'healthy')
    .sort((a, b) => b.rank - a.rank);
  const behind = rest.filter(({ digest }) => digest !== leader?.digest);
  if (leader && behind.length > 0) {
    const text = `The manifest of ${labelOf(leader)} is newer than that of ${behind.map(labelOf).join(', ')}, and decides the jobs in which they differ`;
    yield { code: 'manifest-differs', text, since: leader.since };
  }
  for (const host of leader ? ticking.filter(({ state }) => state === 'unreachable') : []) {
    yield {
      code: 'host-stands-back',
      subject: labelOf(host),
      text: `${labelOf(host)} does not reach its API, and leaves its jobs to another host`,
      command: 'dispatch doctor',
      isQuiet: now - Math.max(host.healthyAt, host.since) < RESTART,
    };
  }
  // The next tick turns it into a notice, and alerts that.
  if (controls.restore && !controls.restore.receiptsIds)
    yield { code: 'store-went-back', text: WENT_BACK, isQuiet: true };
  for (const { id, code, message, at, jobId } of notices)
    yield { code, subject: String(id), text: message, at, concerns: jobId };
}

/** Whether this host alerts for the jobs. Any but the deciding host may see other jobs, and would undo its alerts. */
export function speaksForStore({ hosts, inspection, now, rules }: Facts): boolean {
  const self = findHost(hosts, hostname(), inspection.site);
  const others = hosts.filter((host) => host !== self);
  return (
    !isStandby(inspection.env, others, now, rules?.controls.restore) &&
    (!self || isDeciding(self, others, now))
  );
}

function labelOf({ name, runtimeDir }: Host): string {
  return `${name}:${runtimeDir}`;
}
