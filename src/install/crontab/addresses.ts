/**
 * The addresses in a crontab line. It accepts more than `import` does, since cron also runs a line that
 * cannot be converted.
 */

import type { Entry } from '../../import/entries.ts';
import { expandGlob } from '../../import/glob.ts';
import { isLoopbackHost } from '../../net/loopback.ts';

export interface CalledAddress {
  /** Undefined if a variable hides it. */
  service: string | undefined;
  /** With its query. */
  path: string;
}

/** What may be a host: anything after a scheme, before a port, or with dots in it; localhost; a variable. */
const HOSTS = [
  /https?:\/\/[^\s/?;&|]+/,
  /(?:[\w.-]{1,255}|\[::1\]):(?:\d+|\$\{?\w+\}?)/,
  /(?<!\S)[\w-]+(?:\.[\w-]+)+|localhost|127\.0\.0\.1/,
  /\$\{?\w+\}?/,
];
const ADDRESS = new RegExp(`(${HOSTS.map(({ source }) => source).join('|')})(/[^\\s#;|)]*)?`, 'g');

export function addressesIn(entry: Entry): CalledAddress[] {
  return [...expanded(entry).matchAll(ADDRESS)].flatMap(([, host = '', typed]) => {
    if (typed === undefined && !host.includes('://')) return [];
    const path = typed?.replace(/&+$/, '') ?? '/';
    const service = host.includes('$')
      ? undefined
      : serviceOf(host.includes('://') ? host : `http://${host}`);
    return pathsOf(path).map((each) => ({ service, path: each }));
  });
}

/** False only if the line makes no HTTP call, or clearly calls another host. */
export function mayCallLoopback(entry: Entry): boolean {
  const services = addressesIn(entry).flatMap(({ service }) => service ?? []);
  if (services.length === 0) return /\b(curl|wget)\b/.test(expanded(entry));
  return services.some((service) => isLoopbackHost(new URL(service).hostname));
}

/** An origin, with one spelling for the usual names of this host. */
export function serviceOf(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  return new URL(url).origin.replace(/\/\/(127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?=:|$)/, '//localhost');
}

/** The command with the crontab's variables filled in, and without quotes, redirections or a comment. */
function expanded({ command, variables }: Entry): string {
  return command
    .slice(0, 4096)
    .replace(/\$\{?(\w+)\}?/g, (reference, name) => variables.get(name)?.slice(0, 4096) ?? reference)
    .replace(/\s#.*$|[<>]\s*\S+|["'\\]/g, '');
}

function pathsOf(path: string): string[] {
  try {
    return expandGlob(path);
  } catch {
    return [path];
  }
}
