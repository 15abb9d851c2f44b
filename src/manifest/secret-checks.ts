import type { Manifest } from './manifest.ts';
import { namesInRequest, placeholderOf } from './placeholders.ts';
import type { Issue } from './values.ts';

/** A placeholder that nothing fills would reach the API as those very letters. */
export function* checkSecrets({ jobs, secrets }: Manifest): Generator<Issue> {
  for (const [index, job] of jobs.entries()) {
    const name = namesInRequest(job).find((each) => !secrets.includes(each));
    if (name === undefined) continue;
    const written = placeholderOf(name);
    const message = `${job.name}: ${written} is not under \`secrets\`; list it there, or write $${written} to send it as text`;
    yield { path: ['jobs', index], message };
  }
}
