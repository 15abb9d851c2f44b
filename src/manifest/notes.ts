/** Advice on a manifest that is valid. Only `validate` shows it, and `--strict` does not fail on it. */

import { ENVIRONMENTS } from '../env/env.ts';
import type { Settings } from './settings.ts';
import type { Issue } from './values.ts';

export function notesOn(manifest: Settings): Issue[] {
  return [...unusedBaseUrl(manifest)];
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
