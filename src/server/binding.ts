/** Where the server listens, and by which names it may be called. */
import type { IncomingHttpHeaders } from 'node:http';
import { isIP, isIPv6 } from 'node:net';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { isLoopbackHost } from '../net/loopback.ts';

export interface Binding {
  address: string;
  port: number;
  /** A name by which this machine reaches it. */
  name: string;
  isOnLoopback: boolean;
  /** The names that it answers to beside those of loopback. */
  allowed: string[];
}

const LOOPBACK_OF: Record<string, string> = { '0.0.0.0': '127.0.0.1', '[::]': '[::1]' };

export function bindingOf(host: string, port: number, allowHosts: string[]): Binding {
  const address = host.toLowerCase() === 'localhost' ? '127.0.0.1' : host.replace(/^\[(.*)\]$/, '$1');
  const own = isIP(address) ? nameOf(address) : undefined;
  if (!own) throw new InputError(`--host: expected an IP address, such as 0.0.0.0, found ${quote(host)}`);
  const name = LOOPBACK_OF[own] ?? own;
  const allowed = [name, ...allowHosts.map(parseAllowed)].filter((each) => !isLoopbackHost(each));
  return { address, port, name, isOnLoopback: isLoopbackHost(own), allowed };
}

/**
 * A page on another site can point its own name at this server, or post to it, and these two headers give it
 * away. Any port is fine, since a tunnel or a proxy may change it.
 */
export function isAllowed({ host, origin }: IncomingHttpHeaders, { allowed }: Binding): boolean {
  const name = host?.toLowerCase().replace(/:\d+$/, '') ?? '';
  const isNamed = allowed.includes(name);
  if (!isNamed && !isLoopbackHost(name)) return false;
  return origin === undefined || origin === `http://${host}` || (isNamed && origin === `https://${host}`);
}

function parseAllowed(text: string): string {
  const name = nameOf(text);
  if (name) return name;
  throw new InputError(`--allow-host: expected one name, such as dispatch.example.com, found ${quote(text)}`);
}

/** As a client spells it in `Host`, less the port. */
function nameOf(text: string): string | undefined {
  const url = `http://${isIPv6(text) ? `[${text}]` : text}`;
  return /[/*,@?#]/.test(text) || !URL.canParse(url) ? undefined : new URL(url).hostname;
}
