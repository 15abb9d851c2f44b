/** The checks behind `status`. */

import { lastKnownYear, yearOf } from '../calendar/holidays.ts';
import { formatProblem } from '../config/problem.ts';
import { isSwitchedOn } from '../config/settings.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { isInForce } from '../record/controls.ts';
import { jsonOf } from '../record/json.ts';
import { describeHolder } from '../store/locks/hold.ts';
import { DAY, formatDuration, MINUTE, SECOND } from '../time/duration.ts';
import { addDays, dateAt, formatInstant } from '../time/zone.ts';
import type { Facts } from './facts.ts';

export const PROBLEMS = [
  'no-tick',
  'manifest-refused',
  'store-unavailable',
  'job-failed',
  'lock-overdue',
  'maintenance-too-long',
  'destructive-blocked',
  'calendar-unknown',
] as const;

export interface Finding {
  code: (typeof PROBLEMS)[number] | 'paused' | 'disabled' | 'kasi-stale' | 'calendar-ending';
  message: string;
  job_name?: string;
}

/** Time for a call that has timed out to be recorded. */
const GRACE = 15 * SECOND;

export function* checkTicks({ inspection, now, tick, storeError }: Facts): Generator<Finding> {
  const [problem] = inspection.problems;
  if (problem) {
    yield {
      code: 'manifest-refused',
      message: `Nothing runs until \`dispatch validate\` passes: ${formatProblem(problem)}`,
    };
  } else if (tick?.refusal) {
    yield { code: 'manifest-refused', message: `The last tick refused its configuration: ${tick.refusal}` };
  }
  if (storeError) {
    yield { code: 'store-unavailable', message: storeError };
  } else if (!tick || now - tick.at > 3 * MINUTE) {
    const last = tick ? `for ${formatDuration(now - tick.at)}` : 'yet';
    yield { code: 'no-tick', message: `No tick has come ${last}. Run \`dispatch doctor\`.` };
  }
}

export function* checkJobs({ results, now }: Facts, rules: Rules): Generator<Finding> {
  const { settings } = rules;
  for (const job of settings.jobs.filter(({ enabled }) => enabled)) {
    const { failure, maintenanceSince, latest } = results.get(job.id) ?? {};
    const about = (code: Finding['code'], text: string) => ({
      code,
      message: `${job.name} ${text}`,
      job_name: job.name,
    });
    if (failure) {
      yield about(
        'job-failed',
        `failed at ${jsonOf(failure).started_at}: ${failure.reason}: ${failure.error}`,
      );
    }
    // One skip says nothing of the hours since, so only the span between skips counts.
    const span = maintenanceSince ? (latest?.finishedAt ?? 0) - maintenanceSince : 0;
    if (span > DAY && latest?.reason === 'maintenance') {
      yield about(
        'maintenance-too-long',
        `has met maintenance for ${formatDuration(span)}. Run \`dispatch fence status\`.`,
      );
    }
    const stop = job.destructive ? skipCauseOfSlot(job, now, rules) : undefined;
    if (stop?.reason === 'destructive-disabled' && settings.site.environment === 'production') {
      yield about('destructive-blocked', `is enabled but never runs: ${stop.cause}.`);
    }
  }
}

/** A holder is overdue when its call is, or when it has made none for longer than any call may take. */
export function* checkLocks(
  { holders, calls, results, now }: Facts,
  { settings }: Rules,
): Generator<Finding> {
  for (const [lane, holder] of holders) {
    const jobs = settings.jobs.filter((job) => job.lane === lane);
    const ends = jobs.map(({ id }) => results.get(id)?.latest.finishedAt ?? 0);
    const idleLimit = Math.max(holder.since, ...ends) + Math.max(...jobs.map(({ timeout }) => timeout));
    const deadline = calls.find(({ record }) => record.lane === lane)?.deadline ?? idleLimit;
    if (now > deadline + GRACE) {
      const who = describeHolder(holder, settings.site.timezone);
      yield { code: 'lock-overdue', message: `Lane ${lane} is held past its time-outs, by ${who}.` };
    }
  }
}

export function* checkCalendar(
  { now, sync }: Pick<Facts, 'now' | 'sync'>,
  { settings, calendar }: Rules,
): Generator<Finding> {
  const today = dateAt(now, settings.site.timezone);
  const last = lastKnownYear(calendar, yearOf(today));
  const fix = 'Run `dispatch calendar sync`, or update @hyunbinseo/holidays-kr.';
  if (last < yearOf(today)) {
    yield { code: 'calendar-unknown', message: `No holiday data cover today. ${fix}` };
  } else if (last < yearOf(addDays(today, 90))) {
    yield { code: 'calendar-ending', message: `The holiday data end on ${last}-12-31. ${fix}` };
  }
  if (settings.env.kasiKey && now - (sync?.succeededAt ?? 0) > 2 * DAY) {
    const since = sync?.succeededAt ? `for ${formatDuration(now - sync.succeededAt)}` : 'yet';
    yield {
      code: 'kasi-stale',
      message: `KASI has not been synced ${since}${sync?.error ? `: ${sync.error}` : ''}.`,
    };
  }
}

export function* checkPauses({ now }: Facts, { settings, controls }: Rules): Generator<Finding> {
  if (!isSwitchedOn(settings)) yield { code: 'disabled', message: 'The dispatcher is switched off.' };
  for (const { job, by, until, note } of controls.pauses.filter((pause) => isInForce(pause, now))) {
    const end = until === null ? 'resumed' : formatInstant(until, settings.site.timezone);
    const message = `${job ?? 'Every job'} is paused by ${by} until ${end}${note ? `: ${note}` : '.'}`;
    yield { code: 'paused', message, ...(job === null ? {} : { job_name: job }) };
  }
}
