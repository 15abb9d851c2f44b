/** What is wrong with each job. */
import { jobCommand } from '../errors/job-command.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import { isSwitchedOn } from '../manifest/settings.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { isBeforeItsLife } from '../plan/start.ts';
import { type Failures, type MissedSlots, openFailures } from '../record/problem.ts';
import type { Reason } from '../record/reasons.ts';
import { mayHaveRun, type RunResult, settledState } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import { cadenceOf } from '../schedule/cadence.ts';
import { nextSlot } from '../schedule/slots.ts';
import { DAY, formatDuration, formatWholeDuration, HOUR, SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { dependentsInWords, isHeldUp } from './chains.ts';
import type { Facts } from './facts.ts';
import type { Cause, Finding } from './finding.ts';

/** One lane may find the API down a moment before another finds it up. */
const SAME_TICK = 30 * SECOND;
const MAY_HAVE_RUN = '; it may have run, so check your API before you call it again';

export function* checkJobs(facts: Facts, rules: Rules): Generator<Finding> {
  const { jobs, env } = rules.settings;
  let answers: Map<string, number> | undefined;
  for (const job of jobs) {
    if (!job.enabled) continue;
    const problems = facts.problems.get(job.id);
    const failures = openFailures(problems);
    const missed = problems?.missed;
    if (failures) {
      answers ??= lastAnswers(facts, rules);
      const answeredAt = answers.get(urlOf(job, env.baseUrl).origin) ?? 0;
      yield failureNow(job, failures, facts, rules, answeredAt);
    }
    if (missed && !isRaisedLater(missed, rules)) {
      // A frequent job that fails loses slots as it goes, and that is no second piece of news.
      const isPartOfFailure = problems.failures !== undefined && isFrequent(job, missed);
      yield {
        ...lossOf(job, missed),
        isQuiet: isPartOfFailure || isHeldUp(job, missed, facts, rules.settings),
      };
    }
    yield* checkSlowness(job, facts);
    yield* checkClock(job, facts);
    yield* checkMaintenance(job, facts);
    yield* checkDestructive(job, facts, rules);
  }
}

/** `answeredAt` is when the job's API last took a call, of any job. */
function failureNow(job: Job, failures: Failures, facts: Facts, rules: Rules, answeredAt: number): Finding {
  const failedAt = failures.last.result?.finishedAt ?? 0;
  const passedDue = facts.jobs.get(job.id)?.summary.passedDue;
  // Only a call shows whether the API is up, and the job's next may be a month away.
  const finding = failureOf(job, failures, rules, { passedDue, isPast: facts.now - failedAt > HOUR });
  if (!finding.cause || answeredAt <= failedAt + SAME_TICK) return finding;

  // The API is back. A slot that the outage cost is alerted as missed, and must not hide a handler that failed.
  const last = failures.lastNotMissed ?? failures.last;
  const left = failureOf(job, { ...failures, last }, rules, { passedDue });
  const isOnlyMissed = facts.problems.get(job.id)?.missed !== undefined && !mayHaveRun(settledState(last));
  return { ...left, cause: undefined, isQuiet: left.isQuiet || isOnlyMissed };
}

/** In development the dispatcher is often off on purpose. What that loses is raised once it is on again. */
export function isRaisedLater({ last }: MissedSlots, { settings }: Rules): boolean {
  return (
    last.result?.reason === 'disabled' &&
    settings.site.environment === 'development' &&
    !isSwitchedOn(settings)
  );
}

export function failureOf(
  job: Job,
  { last, count, since, openSlots, firstDue }: Failures,
  { settings }: Rules,
  { passedDue = 0, isPast = false }: { passedDue?: number | undefined; isPast?: boolean } = {},
): Finding {
  // Later slots pass, so the job is not failing, but this slot is still to do.
  const leftBehind = last.slot && last.slot.due < passedDue ? last.slot : undefined;
  // A run with parameters of its own says nothing of the job's slots, and no job waits for it.
  const isOnlyWithParams = last.params !== undefined && openSlots === 0;
  let what = isOnlyWithParams ? 'has failed a run with --param' : 'is failing';
  if (leftBehind) what = `has not passed its slot of ${formatInstant(leftBehind.due, last.timezone)}`;
  const dependents = isOnlyWithParams ? '' : dependentsInWords(settings, job);
  const doubt = settledState(last) === 'unknown' ? MAY_HAVE_RUN : '';
  const { reason, errorCode, error, errorMessage, host }: Partial<RunResult> = last.result ?? {};
  const failure = `${what}: ${[reason, errorCode, error].filter(Boolean).join(': ')}${doubt}`;
  // The 202 of an async job's new attempt has replaced the result that failed.
  const isRunningAgain = last.result?.outcome === 'RUN';
  const api = `The API at ${urlOf(job, settings.env.baseUrl).origin}`;
  return {
    code: 'job-failed',
    job,
    // Each failed slot gets its own alert, even while an earlier one is open. A frequent job would send too many.
    subject: last.everySlot && cadenceOf(job.schedule) ? last.runId : undefined,
    slots: job.everySlot && openSlots > 0 ? openSlots : undefined,
    text: (isRunningAgain ? 'has failed, and is running again' : failure) + dependents,
    since,
    firstDue,
    runId: last.runId,
    host,
    errorCode,
    errorMessage,
    command: commandFor(job, reason, leftBehind),
    isQuiet: count < job.alert.afterFailures && reason !== 'restored',
    cause: leftBehind ? undefined : last.result && sharedCause(last.result, api, isPast),
  };
}

function commandFor(job: Job, reason: Reason | undefined, leftBehind: Slot | undefined): string {
  if (leftBehind) return jobCommand('explain', job.name, '--at', formatInstant(leftBehind.at, job.timezone));
  return reason === 'unguarded' ? 'dispatch verify' : jobCommand('history', job.name);
}

export function lossOf(job: Pick<Job, 'id' | 'name' | 'timezone'>, missed: MissedSlots): Finding {
  const { runId, result, cause } = missed.last;
  return {
    code: 'job-missed',
    job,
    text: `was missed: ${[result?.reason, result?.error ?? cause].filter(Boolean).join(': ')}`,
    slots: missed.count,
    since: missed.from,
    runId,
    command: backfillCommand(job, missed),
  };
}

/** Whether it fires more than hourly, about the time of a missed slot. */
export function isFrequent(job: Job, { last, to }: MissedSlots): boolean {
  const at = last.slot?.at ?? to;
  return (nextSlot(job, at - HOUR, at - 1) ?? nextSlot(job, at, at + HOUR - 1)) !== undefined;
}

function* checkSlowness(job: Job, { running, now }: Facts): Generator<Finding> {
  const limit = job.alert.slowerThan;
  if (!limit) return;
  const run = running.find(({ jobId, claim }) => jobId === job.id && claim && now >= claim.startedAt + limit);
  if (!run?.claim) return;
  const { startedAt: since, host } = run.claim;
  const text = `is slow: it is still running after ${formatWholeDuration(limit)}`;
  yield { code: 'job-slow', job, text, since, runId: run.runId, host };
}

function* checkClock(job: Job, { jobs, now }: Facts): Generator<Finding> {
  const cursor = jobs.get(job.id)?.cursor;
  if (!cursor || !isBeforeItsLife(cursor, now)) return;
  const text = 'waits, since the clock shows a time before the job was added';
  const cause = {
    key: 'clock',
    text: 'The clock is far behind the store',
    ended: 'The clock is right again',
  };
  yield { code: 'clock-behind', job, text, command: 'timedatectl', cause };
}

/** One skip says nothing of the hours since, so only the span between skips counts. */
function* checkMaintenance(job: Job, { jobs: stored }: Facts): Generator<Finding> {
  const { maintenanceSince: since, latest } = stored.get(job.id)?.summary ?? {};
  const span = since && latest?.reason === 'maintenance' ? (latest.finishedAt ?? 0) - since : 0;
  if (span <= DAY) return;
  const text = `has been skipped for maintenance for ${formatDuration(span)}`;
  yield { code: 'maintenance-too-long', job, text, since, command: 'dispatch fence status' };
}

function* checkDestructive(job: Job, { now }: Facts, rules: Rules): Generator<Finding> {
  const isGated = job.destructive && rules.settings.site.environment === 'production';
  const stop = isGated ? skipCauseOfSlot(job, now, rules) : undefined;
  if (stop?.reason !== 'destructive-disabled') return;
  const text = `is enabled but never runs: ${stop.cause}`;
  yield { code: 'destructive-blocked', job, text, command: jobCommand('explain', job.name) };
}

/** What may stop many jobs at once. An `unreachable` with a code comes from a guard's receipt, so the API is up. */
function sharedCause(
  { reason, errorCode, error }: RunResult,
  api: string,
  isPast: boolean,
): Cause | undefined {
  const saying = (state: string) => (isPast ? `${api} was ${state} when last called` : `${api} is ${state}`);
  if (reason === 'unreachable' && !errorCode)
    return {
      key: api,
      text: saying('down'),
      ended: `${api} has recovered`,
      command: 'dispatch doctor',
      isPast,
    };
  if (reason !== 'unguarded') return undefined;
  const state = `unguarded (${[errorCode, error].filter(Boolean).join(': ')})`;
  const ended = `${api} is guarded again`;
  return { key: `${api} is ${state}`, text: saying(state), ended, command: 'dispatch verify', isPast };
}

/** When each origin last took a call. */
function lastAnswers({ jobs: stored }: Facts, { settings }: Rules): Map<string, number> {
  const answers = new Map<string, number>();
  for (const job of settings.jobs) {
    const { origin } = urlOf(job, settings.env.baseUrl);
    answers.set(origin, Math.max(answers.get(origin) ?? 0, stored.get(job.id)?.summary?.answeredAt ?? 0));
  }
  return answers;
}
