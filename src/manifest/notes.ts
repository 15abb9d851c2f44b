/** Advice on a manifest that is valid. Only `validate` shows it, and `--strict` does not fail on it. */

import { ENVIRONMENTS } from '../env/env.ts';
import type { Manifest } from './manifest.ts';
import type { Settings } from './settings.ts';
import type { Issue } from './values.ts';

export function notesOn(manifest: Settings): Issue[] {
  return [...expectedRedirects(manifest), ...unusedBaseUrl(manifest)];
}

function* expectedRedirects({ jobs }: Manifest): Generator<Issue> {
  for (const [index, { name, expect }] of jobs.entries()) {
    const status = expect.status?.find((each) => each >= 300 && each < 400);
    if (status === undefined) continue;
    const message = `${name}: ${status} fails as a redirect even so; call the address that it leads to`;
    yield { path: ['jobs', index, 'expect', 'status'], message };
  }
}

/** Whoever moves the API and edits the env file would otherwise go on calling the old address. */
export function* unusedBaseUrl({ jobs, env, site }: Settings): Generator<Issue> {
  const [first] = jobs;
  if (!first || !env.baseUrl || jobs.some(({ baseUrl = env.baseUrl }) => baseUrl === env.baseUrl)) return;
  const key = `${ENVIRONMENTS[site.environment].prefix}BASE_URL`;
  yield {
    path: [],
    message: `no job calls ${key}, ${env.baseUrl}, since the manifest's base_url, ${first.baseUrl}, outranks it`,
  };
}
