/** An `async` job that has no receipt of a guard: where to ask how it ended, and what the answer means. */
import type { Transport } from '../http/exchange.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Run } from '../record/run.ts';
import { SECOND } from '../time/duration.ts';
import { evaluateReply } from './reply.ts';
import { MAX_REPLY, questionOf } from './request.ts';
import { failure, type Result } from './result.ts';

/** The result of the final reply. Otherwise the API says that the run is going on, or says nothing about it. */
export type Progress = Result | 'running' | 'no-news';

const TIMEOUT = 10 * SECOND;
const MAX_LOCATION = 4000;

/** From a gateway, a rate limit, or a worker that does not know of the run. */
const NO_NEWS = [404, 429, 502, 503, 504];

/** A run that has started, with the place to ask about it. The token goes to no other origin than the call's. */
export function withLocation(started: Result, header: string | undefined, called: URL): Result {
  const lost = (why: string) => failure('unexpected-reply', `HTTP 202, but ${why}; it may be running`, 202);
  if (!header || header.length > MAX_LOCATION || !URL.canParse(header, called.href))
    return lost('no usable Location says where to ask how it ends');
  const { origin, pathname, search } = new URL(header, called);
  if (origin !== called.origin) return lost(`its Location is not on ${called.origin}, and is never asked`);
  // To ask there would start the job again, in every tick.
  if (pathname === called.pathname && search === called.search)
    return lost("its Location is the job's own address");
  return { ...started, location: pathname + search };
}

export async function askLocation(
  settings: Settings,
  { job, run, location }: { job: Job; run: Run; location: string },
  { exchange, signals }: Transport,
): Promise<Progress> {
  const request = questionOf(settings, job, run, location);
  const reply = await exchange({ ...request, timeout: TIMEOUT, maxBytes: MAX_REPLY, signals }).catch(
    () => {},
  );
  if (!reply || NO_NEWS.includes(reply.status)) return 'no-news';
  if (reply.status === 202) return 'running';
  const result = evaluateReply(job, reply, 0);
  return result.outcome === 'SKIP' ? 'no-news' : result;
}
