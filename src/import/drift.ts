/** Where a crontab and a manifest disagree. */
import type { Job } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import { countSlots, nextSlot, type Timetable } from '../schedule/slots.ts';
import { DAY } from '../time/duration.ts';
import type { Call, Conversion } from './calls.ts';
import { type Comparable, comparableCall, comparableJob, differencesOf, hasSame } from './compare.ts';
import { mergeTwins } from './twins.ts';

export interface Drift {
  /** `missing` from the manifest, `extra` in it, on another `schedule`, with another `request`, or `unconverted`. */
  kind: 'missing' | 'extra' | 'schedule' | 'request' | 'unconverted';
  job_name: string | null;
  path: string;
  line: number | null;
  crontab_schedule: string | null;
  manifest_schedule: string | null;
  /** The parts of the request that differ. */
  differences: string[];
}

/** Compares what is switched on in each. Without a `zone`, the crontab is read in each job's own. */
export function findDrift(
  conversion: Conversion,
  settings: Settings,
  zone: string | undefined,
  now: number,
): Drift[] {
  const jobs = new Map(
    settings.jobs.filter(({ enabled }) => enabled).map((job) => [job, comparableJob(job, settings)]),
  );
  let calls = mergeTwins(conversion.calls)
    .filter(({ enabled }) => enabled)
    .map((call) => ({ call, lineRequest: comparableCall(call, conversion) }));
  const drift: Drift[] = [];

  /** Pairs each call that is left with a job that is left, and notes how they differ. */
  const pair = (
    kind: Drift['kind'] | undefined,
    fits: (lineRequest: Comparable, jobRequest: Comparable, call: Call, job: Job) => boolean,
  ) => {
    calls = calls.filter(({ call, lineRequest }) => {
      for (const [job, jobRequest] of jobs) {
        if (!hasSame('path', lineRequest, jobRequest) || !fits(lineRequest, jobRequest, call, job)) continue;
        if (kind)
          drift.push({ ...driftOf(kind, call, job), differences: differencesOf(lineRequest, jobRequest) });
        jobs.delete(job);
        return false;
      }
      return true;
    });
  };
  const sendsSame = (lineRequest: Comparable, jobRequest: Comparable) =>
    differencesOf(lineRequest, jobRequest).length === 0;
  // The closest pairs go first, since one path may be called on two schedules, or with two bodies.
  pair(
    undefined,
    (lineRequest, jobRequest, call, job) =>
      sendsSame(lineRequest, jobRequest) &&
      firesAtSameTimes(job, { ...call, timezone: zone ?? job.timezone }, now),
  );
  pair('schedule', sendsSame);
  pair('request', (lineRequest, jobRequest) => hasSame('query', lineRequest, jobRequest));
  pair('request', () => true);

  drift.push(...calls.map(({ call }) => driftOf('missing', call)));
  drift.push(...conversion.leftBehind.map((line) => ({ ...driftOf('unconverted'), line })));
  drift.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  return [...drift, ...[...jobs.keys()].map((job) => driftOf('extra', undefined, job))];
}

function driftOf(kind: Drift['kind'], call?: Call, job?: Job): Drift {
  return {
    kind,
    job_name: job?.name ?? null,
    path: call?.path ?? job?.path ?? '',
    line: call?.line ?? null,
    crontab_schedule: call?.schedule.text ?? null,
    manifest_schedule: job?.schedule.text ?? null,
    differences: [],
  };
}

/** Compares slots and not text: the number of slots on each day of a year, and the next 1,500 slots one by one. */
function firesAtSameTimes(a: Timetable, b: Timetable, now: number): boolean {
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
