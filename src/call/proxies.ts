/** A proxy may send a request again by itself. Calls note where they have met one, so that `doctor` need call nothing. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Site } from '../manifest/site.ts';
import { readHostFile, tryWriteHostFile } from '../store/host-files.ts';

export type NoteReply = (url: URL, headers: IncomingHttpHeaders) => void;

/** How proxies name themselves in `Server`. */
const PROXY = /nginx|openresty|tengine|envoy|caddy|varnish|kong/i;

export function watchForProxies(site: Site): NoteReply {
  let known: Record<string, string> | undefined;
  return ({ origin }, { server, via }) => {
    // Only a known word is kept, since a header may hold anything.
    const proxy = PROXY.exec(String(server))?.[0] ?? (via ? 'a proxy' : undefined);
    known ??= readHostFile(site, 'proxies.json') ?? {};
    if (known[origin] === proxy) return;
    if (proxy) known[origin] = proxy;
    else delete known[origin];
    tryWriteHostFile(site, 'proxies.json', known);
  };
}
