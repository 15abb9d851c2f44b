/** One failure at the head of a chain is one alert, which names the jobs behind it. */
import { type Job, type Manifest, upstreamOf } from '../manifest/manifest.ts';
import { type MissedSlots, openFailures } from '../record/problem.ts';
import type { Facts } from './facts.ts';

const NAMES_SHOWN = 10;

const dependentsByName = new WeakMap<Job[], Map<string, string[]>>();

/** By a job's name, the enabled jobs that have it in their `after`. */
function dependentsOf(jobs: Job[]): Map<string, string[]> {
  const known = dependentsByName.get(jobs);
  if (known) return known;
  const dependents = new Map(jobs.map(({ name }): [string, string[]] => [name, []]));
  for (const job of jobs.filter(({ enabled }) => enabled))
    for (const name of job.after) dependents.get(name)?.push(job.name);
  dependentsByName.set(jobs, dependents);
  return dependents;
}

/** What to add to the words on a job's trouble: the jobs that wait for it, directly or not. */
export function dependentsInWords({ jobs }: Manifest, head: Job): string {
  const names = new Set([head.name]);
  for (const name of names) {
    if (names.size > NAMES_SHOWN + 1) break;
    for (const dependent of dependentsOf(jobs).get(name) ?? []) names.add(dependent);
  }
  const behind = [...names].slice(1);
  if (behind.length === 0) return '';
  return `; it holds up ${behind.slice(0, NAMES_SHOWN).join(', ')}${behind.length > NAMES_SHOWN ? ', …' : ''}`;
}

/** Whether slots were lost to a job whose own problem is open, and has been alerted to all of this job's channels. */
export function isHeldUp(job: Job, { last }: MissedSlots, facts: Facts, manifest: Manifest): boolean {
  return (
    last.result?.reason === 'upstream' &&
    upstreamOf(manifest, job).some(({ id, enabled, alert }) => {
      const problems = facts.problems.get(id);
      const isAlerted =
        problems?.missed !== undefined || (openFailures(problems)?.count ?? 0) >= alert.afterFailures;
      return enabled && isAlerted && job.alert.to.every((channel) => alert.to.includes(channel));
    })
  );
}
