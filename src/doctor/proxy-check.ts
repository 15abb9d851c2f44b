import { type Job, urlOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { readHostFile } from '../store/host-files.ts';
import { type Diagnosis, fail, ok } from './check.ts';

const NAMES_SHOWN = 10;

const FIX =
  "give each job `method: POST`, call it through a guard that keeps receipts, or set the base URL to the API's own port; " +
  'if a second run does no harm, write `idempotent: true`';

export function checkProxies({ jobs, env, site }: Settings): Diagnosis {
  const proxies = readHostFile(site, 'proxies.json') ?? {};
  const proxyOf = (job: Job) => proxies[urlOf(job, env.baseUrl).origin];
  const atRisk = jobs.filter((job) => job.enabled && canRunTwice(job) && proxyOf(job));
  const [first] = atRisk;
  if (!first) return ok('no reply has shown a proxy that could run a job twice');
  const names = atRisk.slice(0, NAMES_SHOWN).map(({ name }) => name);
  const more = atRisk.length > NAMES_SHOWN ? `, and ${atRisk.length - NAMES_SHOWN} more` : '';
  return fail(
    `replies come through ${proxyOf(first)}, which may send any request but a POST or a PATCH again, ` +
      `and so run these jobs twice: ${names.join(', ')}${more}`,
    FIX,
  );
}

/** A guard's receipts know a repeated request by its key. */
function canRunTwice({ method, guardPath, idempotent }: Job): boolean {
  return method !== 'POST' && method !== 'PATCH' && !guardPath && !idempotent;
}
