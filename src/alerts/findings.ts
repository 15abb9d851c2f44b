/** Turns what `status` finds into what the comparison takes. */

import { hostname } from 'node:os';
import { counting } from '../errors/counting.ts';
import { checkCalendar } from '../health/calendar-findings.ts';
import { dependentsInWords, isHeldUp } from '../health/chains.ts';
import type { Facts } from '../health/facts.ts';
import { type Finding, keyOf, kindOf, wordsOf } from '../health/finding.ts';
import { checkTicks, TICK_GAP } from '../health/host-findings.ts';
import { failureOf, isFrequent, lossOf } from '../health/job-findings.ts';
import { sharedFindingsOf } from '../health/status.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { isDeciding, isTicking } from '../plan/hosts.ts';
import type { Rules } from '../plan/rules.ts';
import type { Topic, Words } from '../record/alerts.ts';
import type { Host } from '../record/host.ts';
import { settledState } from '../record/run.ts';
import { floorTo, HOUR } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import type { Ending, Findings, Found, FoundLoss } from './compare.ts';
import { endOf, RUN_PROBLEMS } from './ending.ts';
import { cleaned } from './message.ts';
import type { News } from './news.ts';

const NAMES_SHOWN = 20;

/** A full disk fails now the opening of the store and now a write, and is one trouble all the same. */
const CANNOT_WORK = { key: 'ticks', ended: 'Ticks do their work again, and the store works' };

/** This host's own ticks. While the manifest is refused they try nothing, and so show nothing else. */
export function findingsOfHost(facts: Facts): Findings {
  const { now, inspection } = facts;
  const findings = [...checkTicks({ ...facts, tick: undefined })].map((each) => ({
    ...each,
    host: hostname(),
  }));
  const open = topicsOf(findings, facts).map((found) =>
    found.code === 'manifest-refused' ? found : { ...found, ...CANNOT_WORK },
  );
  const endingOf = ({ ended }: Topic): Ending =>
    inspection.settings
      ? { kind: 'mended', words: { text: ended, at: now, host: hostname() } }
      : { kind: 'unknown' };
  return { now, open, passed: [], losses: [], endingOf };
}

/** All that hosts which share a store have in common. */
export function findingsOfStore(facts: Facts, rules: Rules, news: News): Findings {
  const calendarStamp = calendarStampOf(facts);
  // Loading the holiday table costs more than all the rest of the comparison, so most ticks leave it alone.
  const skipsCalendar = calendarStamp === facts.alerted.store.calendarStamp;
  const findings = sharedFindingsOf(facts, rules, skipsCalendar ? checkCalendar : undefined);
  const losses = lossesOf(facts, rules, news);
  const open = topicsOf(findings, facts);
  const ticking = facts.hosts.filter((host) => isTicking(host, facts.now)).map(keyOfHost);
  const endingOf = (topic: Topic): Ending => {
    if (skipsCalendar && /^(calendar|kasi)-/.test(topic.code)) return { kind: 'unknown' };
    // Hosts read a job's runs alike. They may differ in the rest, which is left to the one that found it.
    const isOfRuns =
      RUN_PROBLEMS.includes(topic.code) &&
      rules.settings.jobs.some(({ id, enabled }) => enabled && id === topic.jobId);
    if (!isOfRuns && topic.foundBy !== thisHost(facts) && ticking.includes(topic.foundBy))
      return { kind: 'unknown' };
    // Another slot of the job may have taken its place.
    const isSameFailure = ({ code, job, cause }: Finding) =>
      code === 'job-failed' && topic.key.startsWith(`${code} ${job?.id} `) && !cause;
    return findings.some((each) => keyOf(each) === topic.key || isSameFailure(each))
      ? { kind: 'superseded' }
      : endOf(topic, facts, rules);
  };
  return {
    now: facts.now,
    open,
    passed: passedOf(facts, rules, news),
    losses,
    calendarStamp,
    comparedAt: Math.max(floorTo(facts.now, HOUR), ...facts.notices.map(({ at }) => at + 1)),
    endingOf,
  };
}

function calendarStampOf({ now, sync, hosts }: Facts): string {
  return [Math.floor(now / HOUR), sync?.attemptedAt, ...hosts.map(({ stamp }) => stamp).sort()].join(' ');
}

/** Findings with one cause become one topic. */
function topicsOf(findings: Finding[], facts: Facts): Found[] {
  const groups = new Map<string, [Finding, ...Finding[]]>();
  for (const finding of findings.filter(({ code }) => kindOf(code).alerted)) {
    const key = finding.cause?.key ?? keyOf(finding);
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  return [...groups].map(([key, group]) => {
    const first = group.find(({ cause }) => !cause) ?? group[0];
    return {
      key,
      code: first.code,
      jobId: first.job?.id,
      foundBy: thisHost(facts),
      words: cleaned(wordsOfGroup(first, group), facts.inspection.env),
      ended: first.cause?.ended ?? kindOf(first.code).ended ?? '',
      isQuiet: group.every(({ isQuiet }) => isQuiet),
    };
  });
}

function wordsOfGroup(first: Finding, group: Finding[]): Words {
  const { cause } = first;
  const words = cause
    ? { ...wordsOf(first), name: undefined, text: cause.text, command: cause.command ?? first.command }
    : wordsOf(first);
  const names = group.flatMap(({ job, cause }) => (job && cause ? job.name : []));
  if (names.length === 0) return words;
  const listed = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN), '…'] : names;
  const since = Math.min(...group.map((each) => each.since ?? Infinity));
  const text = `${words.text}, which stops ${counting(names.length, 'job')}: ${listed.join(', ')}`;
  return { ...words, text, since: Number.isFinite(since) ? since : undefined };
}

/** Failures that have ended since the last comparison, which may never have seen them. */
function passedOf(facts: Facts, rules: Rules, { recoveries }: News): Found[] {
  const jobs = new Map(recoveries.length > 0 ? rules.settings.jobs.map((job) => [job.id, job]) : []);
  const failures = recoveries.flatMap((each) => {
    const job = jobs.get(each.last.jobId);
    const isAlertedAsMissed = each.count === 1 && settledState(each.last) === 'missed';
    return job && !isAlertedAsMissed ? failureOf(job, each, rules) : [];
  });
  return topicsOf(failures, facts);
}

function lossesOf(facts: Facts, { settings }: Rules, { missed, silence }: News): FoundLoss[] {
  const jobs = new Map(missed.length > 0 ? settings.jobs.map((job) => [job.id, job]) : []);
  const { timezone } = settings.site;
  const gap = silence && silence.until - silence.from > TICK_GAP ? silence : undefined;
  return missed.map((each) => {
    const { jobId, jobName, result } = each.last;
    const job = jobs.get(jobId);
    const named = job ?? { id: jobId, name: jobName, timezone };
    const words = wordsOf(lossOf(named, each));
    const isInGap = gap !== undefined && each.to > gap.from;
    if (isInGap && (result?.reason === 'misfire' || each.last.attempts > 0)) {
      const from = formatInstant(gap.from, timezone);
      words.text = `was missed: no tick ran between ${from} and ${formatInstant(gap.until, timezone)}`;
    }
    if (job && result?.reason !== 'upstream') words.text += dependentsInWords(settings, job);
    return {
      jobId,
      words: cleaned(words, facts.inspection.env),
      noticedAt: facts.now,
      isUrgent: isInGap || !job || !(isFrequent(job, each) || isHeldUp(job, each, facts, settings)),
      commandSince: (from) =>
        backfillCommand(named, { from: Math.min(from, each.from), to: Math.max(from, each.to) }),
    };
  });
}

/** The other host that is known to have a webhook, as long as it ticks and alerts for the store. */
export function otherWebhookHost(facts: Facts): string | undefined {
  const { hosts, alerted, now } = facts;
  const { webhookHost } = alerted.store;
  const host = hosts.find((each) => keyOfHost(each) === webhookHost);
  const isAtWork = host && isTicking(host, now) && isDeciding(host, hosts, now);
  return isAtWork && webhookHost !== thisHost(facts) ? webhookHost : undefined;
}

export function thisHost({ inspection }: Facts): string {
  return keyOfHost({ name: hostname(), runtimeDir: inspection.site.runtimeDir });
}

function keyOfHost({ name, runtimeDir }: Pick<Host, 'name' | 'runtimeDir'>): string {
  return `${name} ${runtimeDir}`;
}
