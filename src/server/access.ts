import type { IncomingHttpHeaders } from 'node:http';
import { isSameSecret } from '../config/secret.ts';
import { isLoopbackHost } from '../config/urls.ts';
import type { Snapshot } from './state.ts';

/**
 * A page on another site can point its own name at 127.0.0.1, or post to it, and these two headers give it
 * away. Any port is fine, since an SSH tunnel may change it.
 */
export function isLocal({ host, origin }: IncomingHttpHeaders): boolean {
  if (host === undefined || !isLoopbackHost(host.toLowerCase().replace(/:\d+$/, ''))) return false;
  return origin === undefined || origin === `http://${host}`;
}

export function isAuthorized(header: string | undefined, { inspection, settings }: Snapshot): boolean {
  // A token that is replaced takes effect even while the manifest is broken.
  const token = inspection.env.apiToken ?? settings.env.apiToken;
  return token !== undefined && isSameSecret(/^Bearer +(.*)$/i.exec(header ?? '')?.[1], token);
}
