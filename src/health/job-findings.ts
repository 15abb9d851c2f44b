/** What is wrong with each job. */

import { type Job, urlOf } from '../manifest/manifest.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import type { MissedRecord } from '../record/job-state.ts';
import type { StoredRecord } from '../record/record.ts';
import { nextSlot } from '../schedule/slots.ts';
import type { Streak } from '../store/tables/alerts.ts';
import { DAY, formatDuration, HOUR, SECOND } from '../time/duration.ts';
import { dependentsInWords, isHeldUp } from './chains.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';
import { troubleOf, unacknowledged } from './trouble.ts';

/** One lane may find the API down a moment before another finds it up. */
const SAME_TICK = 30 * SECOND;

export function* checkJobs(facts: Facts, rules: Rules): Generator<Finding> {
  const { results, missed, acks, now } = facts;
  const { jobs, site, env } = rules.settings;
  let answers: Map<string, number> | undefined;
  for (const job of jobs) {
    if (!job.enabled) continue;
    const result = results.get(job.id);
    const trouble = troubleOf(result, missed.get(job.id), now);
    const { failing, lost } = unacknowledged(trouble, acks.get(job.id));
    if (failing) {
      answers ??= lastAnswers(facts, rules);
      const answeredAt = answers.get(urlOf(job, env.baseUrl).origin) ?? 0;
      const finding = failureOf(job, failing, rules);
      const isApiBack = finding.cause && answeredAt > (failing.last.finishedAt ?? 0) + SAME_TICK;
      // All that is left of the outage is a slot, which is told as missed.
      yield isApiBack ? { ...finding, cause: undefined, isQuiet: finding.isQuiet || Boolean(lost) } : finding;
    }
    // A frequent job that fails loses slots as it goes, and that is no second piece of news.
    if (lost) {
      const isQuiet =
        (Boolean(trouble.failing) && isFrequent(job, lost)) || isHeldUp(job, lost, facts, rules.settings);
      yield { ...lossOf(job, lost), isQuiet };
    }

    // One skip says nothing of the hours since, so only the span between skips counts.
    const since = result?.maintenanceSince;
    const span =
      since && result.latest.reason === 'maintenance' ? (result.latest.finishedAt ?? 0) - since : 0;
    if (since && span > DAY) {
      const text = `has met maintenance for ${formatDuration(span)}`;
      yield { code: 'maintenance-too-long', job, text, since, command: 'dispatch fence status' };
    }
    const isGated = job.destructive && site.environment === 'production';
    const stop = isGated ? skipCauseOfSlot(job, now, rules) : undefined;
    if (stop?.reason === 'destructive-disabled') {
      const text = `is enabled but never runs: ${stop.cause}`;
      yield { code: 'destructive-blocked', job, text, command: `dispatch explain ${job.name}` };
    }
  }
}

export function failureOf(job: Job, { last, count, since }: Streak, { settings }: Rules): Finding {
  const { reason, errorCode, error, runId, host } = last;
  const api = `The API at ${urlOf(job, settings.env.baseUrl).origin}`;
  return {
    code: 'job-failed',
    job,
    text: `is failing: ${[reason, errorCode, error].filter(Boolean).join(': ')}${dependentsInWords(settings, job)}`,
    ...{ since, runId, host, errorCode: errorCode ?? undefined },
    command: reason === 'unguarded' ? 'dispatch verify' : `dispatch history ${job.name}`,
    isQuiet: count < job.alertAfter,
    cause: sharedCause(last, api),
  };
}

/** What may stop many jobs at once. An `unreachable` with a code is a guard's word about one request. */
function sharedCause({ reason, errorCode, error }: StoredRecord, api: string): Finding['cause'] {
  if (reason === 'unreachable' && !errorCode)
    return { key: api, text: `${api} is down`, ended: `${api} has recovered`, command: 'dispatch doctor' };
  if (reason !== 'unguarded') return undefined;
  const text = `${api} is unguarded (${[errorCode, error].filter(Boolean).join(': ')})`;
  return { key: text, text, ended: `${api} is guarded again`, command: 'dispatch verify' };
}

export function lossOf(job: Pick<Job, 'id' | 'name' | 'timezone'>, missed: MissedRecord): Finding {
  const { slot, firstAt, count, reason, cause, runId } = missed;
  return {
    code: 'job-missed',
    job,
    text: `was missed: ${cause ? `${reason}: ${cause}` : reason}`,
    ...{ slots: count, since: count > 1 ? firstAt : slot.due, runId },
    command: backfillCommand(job, { from: count > 1 ? firstAt : slot.due, to: slot.due }),
  };
}

/** Whether it fires more than hourly, about the time of a missed slot. */
export function isFrequent(job: Job, { slot }: MissedRecord): boolean {
  const other = nextSlot(job, slot.at - HOUR, slot.at - 1) ?? nextSlot(job, slot.at, slot.at + HOUR - 1);
  return other !== undefined;
}

/** When each origin last took a call. */
function lastAnswers({ results }: Facts, { settings }: Rules): Map<string, number> {
  const answers = new Map<string, number>();
  for (const job of settings.jobs) {
    const { origin } = urlOf(job, settings.env.baseUrl);
    answers.set(origin, Math.max(answers.get(origin) ?? 0, results.get(job.id)?.ran?.until ?? 0));
  }
  return answers;
}
