/** Whether the API accepts connections. Nothing is sent on them. */
import { connect } from 'node:net';
import { urlOf } from '../config/manifest.ts';
import type { Settings } from '../config/settings.ts';
import { SECOND } from '../time/duration.ts';

/** Those that the enabled jobs call. */
export function originsOf({ jobs, env }: Settings): string[] {
  const bases = new Map(jobs.filter((job) => job.enabled).map((job) => [job.baseUrl ?? env.baseUrl, job]));
  bases.delete(undefined);
  return [...new Set([...bases.values()].map((job) => urlOf(job, env.baseUrl).origin))];
}

export async function firstSilent(origins: string[]): Promise<string | undefined> {
  for (const origin of origins) {
    const { hostname, port, protocol } = new URL(origin);
    const hosts = hostname === 'localhost' ? ['127.0.0.1', '::1'] : [hostname.replace(/[[\]]/g, '')];
    const answers = await Promise.all(
      hosts.map((host) => isListening(host, Number(port || (protocol === 'https:' ? 443 : 80)))),
    );
    if (!answers.includes(true)) return origin;
  }
  return undefined;
}

function isListening(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port, timeout: 3 * SECOND });
  return new Promise<boolean>((resolve) => {
    socket.on('connect', () => resolve(true));
    socket.on('error', () => resolve(false)).on('timeout', () => resolve(false));
  }).finally(() => socket.destroy());
}
