/** Whether the API accepts connections. No request is sent on them. */

import { codeOf, messageOf } from '../errors/cause.ts';
import { connectTo } from '../http/connect.ts';
import { urlOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { systemClock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';

/** Those that the enabled jobs call. */
export function originsOf({ jobs, env }: Settings): string[] {
  const bases = new Map(jobs.filter((job) => job.enabled).map((job) => [job.baseUrl ?? env.baseUrl, job]));
  bases.delete(undefined);
  return [...new Set([...bases.values()].map((job) => urlOf(job, env.baseUrl).origin))];
}

/** Ends when each of them accepts connections, after `wait`, or on `stop`, whichever is first. */
export async function waitForApi(origins: string[], wait: number, stop: AbortSignal): Promise<void> {
  const end = performance.now() + wait;
  while (!stop.aborted && performance.now() < end && (await whyUnreachable(origins)))
    await systemClock.sleep(SECOND / 2, stop);
}

/** Says why one of them cannot be reached, if that is so. */
export async function whyUnreachable(origins: string[]): Promise<string | undefined> {
  for (const origin of origins) {
    try {
      (await connectTo(new URL(origin), 3 * SECOND)).destroy();
    } catch (error) {
      return codeOf(error) === 'ECONNREFUSED'
        ? `nothing listens at ${origin}`
        : `no connection to ${origin}: ${messageOf(error)}`;
    }
  }
  return undefined;
}
