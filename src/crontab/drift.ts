/** Where a crontab and a manifest disagree. */
import { type Job, urlOf } from '../config/manifest.ts';
import type { Settings } from '../config/settings.ts';
import { countSlots, nextSlot, type Timetable } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import type { Call } from './calls.ts';

export interface Drift {
  /** `missing` from the manifest, `extra` in it, or on another `schedule`. */
  kind: 'missing' | 'extra' | 'schedule';
  job_name: string | null;
  path: string;
  line: number | null;
  crontab_schedule: string | null;
  manifest_schedule: string | null;
}

/** Compares what is switched on in each. Without a `zone`, the crontab is read in each job's own. */
export function findDrift(calls: Call[], settings: Settings, zone: string | undefined, now: number): Drift[] {
  const jobs = new Set(settings.jobs.filter(({ enabled }) => enabled));
  const pathOf = (job: Job) => {
    const { pathname, search } = urlOf(job, settings.env.baseUrl);
    return pathname + search;
  };
  const claim = (call: Call, fits: (job: Job) => boolean) => {
    const job = [...jobs].find(
      (each) => each.method === call.method && pathOf(each) === call.path && fits(each),
    );
    return job && jobs.delete(job) ? job : undefined;
  };
  const drift = (kind: Drift['kind'], call: Call | undefined, job: Job | undefined): Drift => ({
    kind,
    job_name: job?.name ?? null,
    path: call?.path ?? job?.path ?? '',
    line: call?.line ?? null,
    crontab_schedule: call?.schedule.text ?? null,
    manifest_schedule: job?.schedule.text ?? null,
  });

  // Exact pairs go first, since one path may be called on two schedules.
  const unpaired = calls.filter(
    (call) =>
      call.enabled &&
      !claim(call, (job) => firesAlike(job, { ...call, timezone: zone ?? job.timezone }, now)),
  );
  const ofCalls = unpaired.map((call) => {
    const job = claim(call, () => true);
    return drift(job ? 'schedule' : 'missing', call, job);
  });
  return [...ofCalls, ...[...jobs].map((job) => drift('extra', undefined, job))];
}

/** By their slots and not their text: the next 1,500 one by one, and how many each day of a year has. */
function firesAlike(a: Timetable, b: Timetable, now: number): boolean {
  if (a.schedule.text === b.schedule.text && a.timezone === b.timezone) return true;
  for (let day = now; day < now + 366 * DAY; day += DAY) {
    if (countSlots(a, day, day + DAY) !== countSlots(b, day, day + DAY)) return false;
  }
  let slot: number | undefined = now;
  for (let count = 0; count < 1500 && slot !== undefined; count++) {
    const next: number | undefined = nextSlot(a, slot, now + 5 * 366 * DAY);
    if (next !== nextSlot(b, slot, now + 5 * 366 * DAY)) return false;
    slot = next;
  }
  return true;
}
