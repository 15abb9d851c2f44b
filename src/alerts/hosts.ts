/** How the alerts name a host, and when one host leaves work to another. */
import { hostname } from 'node:os';
import type { Facts } from '../health/facts.ts';
import { isDeciding, isTicking } from '../plan/hosts.ts';
import type { Host } from '../record/host.ts';

export function thisHost({ inspection }: Facts): string {
  return keyOf({ name: hostname(), runtimeDir: inspection.site.runtimeDir });
}

/** The host with this key, if it is not this one and it ticks. */
export function otherTickingHost(facts: Facts, key: string | undefined): Host | undefined {
  if (key === thisHost(facts)) return undefined;
  return facts.hosts.find((host) => keyOf(host) === key && isTicking(host, facts.now));
}

/** Whether it is another host, which ticks and alerts for the store. */
export function isOtherHostAtWork(facts: Facts, key: string | undefined): boolean {
  const host = otherTickingHost(facts, key);
  return host !== undefined && isDeciding(host, facts.hosts, facts.now);
}

function keyOf({ name, runtimeDir }: Pick<Host, 'name' | 'runtimeDir'>): string {
  return `${name} ${runtimeDir}`;
}
