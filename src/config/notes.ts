/** Advice on a manifest that is valid. Only `validate` shows it, and `--strict` does not fail on it. */
import type { Manifest } from './manifest.ts';
import type { Issue } from './values.ts';

export function notesOn(manifest: Manifest): Issue[] {
  return [...expectedRedirects(manifest)];
}

function* expectedRedirects({ jobs }: Manifest): Generator<Issue> {
  for (const [index, { name, expect }] of jobs.entries()) {
    const status = expect.status?.find((each) => each >= 300 && each < 400);
    if (status === undefined) continue;
    const message = `${name}: ${status} fails as a redirect even so; call the address that it leads to`;
    yield { path: ['jobs', index, 'expect', 'status'], message };
  }
}
