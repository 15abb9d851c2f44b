/** One failure at the head of a chain is one alert, which names the jobs behind it. */
import { type Job, type Manifest, upstreamOf } from '../manifest/manifest.ts';
import type { MissedRecord } from '../record/job-state.ts';
import type { Facts } from './facts.ts';
import { troubleOf, unacknowledged } from './trouble.ts';

const NAMES_SHOWN = 10;

/** What to add to the words on a job's trouble: the jobs that wait for it, directly or not. */
export function dependentsInWords({ jobs, awaited }: Manifest, head: Job): string {
  const names = new Set([head.name]);
  for (const name of names) {
    if (names.size > NAMES_SHOWN + 1) break;
    if (awaited.has(name))
      for (const job of jobs) if (job.enabled && job.after.includes(name)) names.add(job.name);
  }
  const behind = [...names].slice(1);
  if (behind.length === 0) return '';
  return `; it holds up ${behind.slice(0, NAMES_SHOWN).join(', ')}${behind.length > NAMES_SHOWN ? ', …' : ''}`;
}

/** Whether slots were lost to a job whose own trouble stands, and has been told. */
export function isHeldUp(job: Job, { reason }: MissedRecord, facts: Facts, manifest: Manifest): boolean {
  const { results, missed, acks, now } = facts;
  return (
    reason === 'upstream' &&
    upstreamOf(manifest, job).some(({ id, enabled, alertAfter }) => {
      const { failing, lost } = unacknowledged(troubleOf(results.get(id), missed.get(id), now), acks.get(id));
      return enabled && (lost !== undefined || (failing?.count ?? 0) >= alertAfter);
    })
  );
}
