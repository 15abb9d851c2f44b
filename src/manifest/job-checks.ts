/** Keys of one job that are each valid, and that cannot work together. */
import { type Hours, includesTimeOfDay } from '../calendar/hours.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { HOUR, MINUTE } from '../time/duration.ts';
import type { Job, Manifest } from './manifest.ts';
import { whyTooLarge } from './params.ts';
import { namesIn, namesInRequest, placeholderOf } from './placeholders.ts';
import type { Issue, Path } from './values.ts';

export function* checkJobs(manifest: Manifest): Generator<Issue> {
  for (const [index, job] of manifest.jobs.entries()) {
    for (const { path, message } of checkJob(job, manifest))
      yield { path: ['jobs', index, ...path], message: `${job.name}: ${message}` };
  }
}

function* checkJob(job: Job, { secrets, fence }: Manifest): Generator<Issue> {
  const issue = (message: string, ...path: Path) => ({ path, message });

  // A placeholder that nothing fills would reach the API as those very letters.
  const unfilled = namesInRequest(job).find((name) => !secrets.includes(name));
  if (unfilled !== undefined) {
    const written = placeholderOf(unfilled);
    yield issue(
      `${written} is not under \`secrets\`; list it there, or write $${written} to send it as text`,
    );
  }
  if (Object.keys(job.params).length > 0) yield* checkParams(job, secrets);
  if (job.hours && !firesWithin(job.schedule, job.hours)) {
    const message = `the hours ${job.hours.text} rule out every slot of "${job.schedule.text}"; change one of them`;
    yield issue(message, 'schedule_policy', 'hours');
  }
  if (job.async && fence)
    yield issue('the fence would be released while the job still runs; remove `async` or `fence`', 'async');
  if (job.method === 'HEAD' && !job.guardPath && !job.async && Object.keys(job.expect.result).length > 0)
    yield issue('the reply to a HEAD has no body, and so no result; use GET or POST', 'expect', 'result');
}

function* checkParams({ params, path: url }: Job, secrets: string[]): Generator<Issue> {
  const excess = whyTooLarge(params);
  if (excess) yield { path: ['params'], message: `${excess}; those under \`defaults\` count too` };
  const query = new URLSearchParams(url.split('?')[1]);
  for (const [name, value] of Object.entries(params)) {
    const path = ['params', name];
    if (namesIn(value ?? '').some((each) => secrets.includes(each)))
      yield {
        path,
        message: 'a parameter is sent and recorded as text; put a secret in `path` or `headers`',
      };
    if (query.has(name))
      yield { path, message: `the query of its path has ${name} too; keep only one of them` };
  }
}

function firesWithin(schedule: Schedule, hours: Hours): boolean {
  const isInside = (hour: number) =>
    schedule.minutes.some((minute) => includesTimeOfDay(hours, hour * HOUR + minute * MINUTE));
  return schedule.kind === 'manual' || schedule.hours.some(isInside);
}
