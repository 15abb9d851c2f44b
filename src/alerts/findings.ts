/** Turns what `status` finds into what the comparison takes. */

import { hostname } from 'node:os';
import { counting } from '../errors/counting.ts';
import { checkCalendar } from '../health/calendar-findings.ts';
import { dependentsInWords, isHeldUp } from '../health/chains.ts';
import { alertedTo, type Facts } from '../health/facts.ts';
import { type Finding, keyOf, kindOf, wordsOf } from '../health/finding.ts';
import { checkDelivery, checkTicks, TICK_GAP } from '../health/host-findings.ts';
import { failureOf, isFrequent, lossOf } from '../health/job-findings.ts';
import { sharedFindingsOf } from '../health/status.ts';
import { jobWithId } from '../manifest/manifest.ts';
import { backfillCommand } from '../plan/backfill.ts';
import { isDeciding, isTicking } from '../plan/hosts.ts';
import type { Rules } from '../plan/rules.ts';
import { DEFAULT_CHANNEL, type Note, type Topic, type Words } from '../record/alerts.ts';
import type { Host } from '../record/host.ts';
import { settledState } from '../record/run.ts';
import { floorTo, HOUR } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { recipientsOf } from './channel.ts';
import type { Ending, Findings, Found, FoundLoss } from './compare.ts';
import { endOf, RUN_PROBLEMS } from './ending.ts';
import { cleaned } from './message.ts';
import type { News } from './news.ts';
import { noteOfPass } from './passes.ts';

const NAMES_SHOWN = 20;
/** Room for 16 numbers with their names. */
const LONGEST_RESULT = 1500;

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
  const ending = ({ ended }: Topic): Ending =>
    inspection.settings
      ? { kind: 'mended', words: { text: ended, at: now, host: hostname() } }
      : { kind: 'unknown' };
  return { now, open, passed: [], losses: [], notes: [], endingOf: ending };
}

/** All that hosts which share a store have in common. It is found once, for every channel. */
export interface Survey {
  facts: Facts;
  rules: Rules;
  findings: Finding[];
  calendarStamp: string;
  skipsCalendar: boolean;
}

export function surveyOf(facts: Facts, rules: Rules): Survey {
  const calendarStamp = calendarStampOf(facts);
  // Loading the holiday table costs more than all the rest of the comparison, so most ticks leave it alone.
  const skipsCalendar = calendarStamp === alertedTo(facts, DEFAULT_CHANNEL).calendarStamp;
  const findings = [
    ...sharedFindingsOf(facts, rules, skipsCalendar ? checkCalendar : undefined),
    ...checkDelivery(facts),
  ];
  return { facts, rules, findings, calendarStamp, skipsCalendar };
}

/** `news` is the channel's own share. */
export function findingsOfChannel(channel: string, survey: Survey, news: News): Findings {
  const { facts, rules, calendarStamp } = survey;
  const findings = survey.findings.filter(({ job, concerns }) =>
    recipientsOf(rules.settings, job?.id ?? concerns).includes(channel),
  );
  const comparedAt = Math.max(floorTo(facts.now, HOUR), ...facts.notices.map(({ at }) => at + 1));
  return {
    now: facts.now,
    open: topicsOf(findings, facts),
    passed: passedOf(facts, rules, news),
    losses: lossesOf(facts, rules, news),
    notes: notesOf(facts, news),
    // These move each hour, and a channel that has neither is written only when it has news.
    ...(channel === DEFAULT_CHANNEL && { calendarStamp, comparedAt }),
    endingOf: (topic) => endingIfMoved(topic, channel, survey) ?? endingOf(topic, { ...survey, findings }),
  };
}

/** The job has other channels now. This one must not be left waiting for a recovery, nor hear of one that was none. */
function endingIfMoved(
  { jobId, unsent }: Topic,
  channel: string,
  { facts, rules }: Survey,
): Ending | undefined {
  const job = jobWithId(rules.settings, jobId);
  if (!job || job.alert.to.includes(channel)) return undefined;
  if (unsent === 'opened') return { kind: 'superseded' };
  const text = `is no longer alerted here, but in ${job.alert.to.join(', ')}`;
  return { kind: 'mended', words: { name: job.name, text, at: facts.now } };
}

function endingOf(topic: Topic, { facts, rules, findings, skipsCalendar }: Survey): Ending {
  if (skipsCalendar && /^(calendar|kasi)-/.test(topic.code)) return { kind: 'unknown' };
  // Hosts read a job's runs alike. They may differ in the rest, which is left to the one that found it.
  const isOfRuns = RUN_PROBLEMS.includes(topic.code) && jobWithId(rules.settings, topic.jobId)?.enabled;
  const isFinderTicking = facts.hosts.some(
    (host) => keyOfHost(host) === topic.foundBy && isTicking(host, facts.now),
  );
  if (!isOfRuns && topic.foundBy !== thisHost(facts) && isFinderTicking) return { kind: 'unknown' };
  // Another slot of the job may have taken its place.
  const isSameFailure = ({ code, job, cause }: Finding) =>
    code === 'job-failed' && topic.key.startsWith(`${code} ${job?.id} `) && !cause;
  return findings.some((each) => keyOf(each) === topic.key || isSameFailure(each))
    ? { kind: 'superseded' }
    : endOf(topic, facts, rules);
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
    const first = group.find(({ cause }) => !cause) ?? group.find(({ cause }) => !cause?.isPast) ?? group[0];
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
    ? {
        ...wordsOf(first),
        name: undefined,
        errorMessage: undefined,
        text: cause.text,
        command: cause.command ?? first.command,
      }
    : wordsOf(first);
  const names = group.flatMap(({ job, cause }) => (job && cause ? job.name : []));
  if (names.length === 0) return words;
  const listed = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN), '…'] : names;
  const since = Math.min(...group.map((each) => each.since ?? Infinity));
  const verb = cause?.isPast ? 'stopped' : 'stops';
  const text = `${words.text}, which ${verb} ${counting(names.length, 'job')}: ${listed.join(', ')}`;
  return { ...words, text, since: Number.isFinite(since) ? since : undefined };
}

/** Failures that have ended since the last comparison, which may never have seen them. */
function passedOf(facts: Facts, rules: Rules, { events }: News): Found[] {
  const recoveries = events.filter((event) => event.kind === 'recovery');
  const failures = recoveries.flatMap((each) => {
    const job = jobWithId(rules.settings, each.last.jobId);
    const isAlertedAsMissed = each.count === 1 && settledState(each.last) === 'missed';
    return job && !isAlertedAsMissed ? failureOf(job, each, rules) : [];
  });
  return topicsOf(failures, facts);
}

function notesOf({ inspection }: Facts, { events }: News): Note[] {
  return events.flatMap((event) => {
    if (event.kind !== 'pass') return event.kind === 'note' ? event.note : [];
    const note = noteOfPass(event.last);
    return { ...note, words: cleaned(note.words, inspection.env, LONGEST_RESULT) };
  });
}

function lossesOf(facts: Facts, { settings }: Rules, { events, silence }: News): FoundLoss[] {
  const missed = events.filter((event) => event.kind === 'missed');
  const { timezone } = settings.site;
  const gap = silence && silence.until - silence.from > TICK_GAP ? silence : undefined;
  return missed.map((each) => {
    const { jobId, jobName, result } = each.last;
    const job = jobWithId(settings, jobId);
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

/** Whether it is another host, which ticks and alerts for the store. */
export function isOtherHostAtWork(facts: Facts, key: string | undefined): boolean {
  const { hosts, now } = facts;
  if (key === undefined || key === thisHost(facts)) return false;
  const host = hosts.find((each) => keyOfHost(each) === key);
  return host !== undefined && isTicking(host, now) && isDeciding(host, hosts, now);
}

export function thisHost({ inspection }: Facts): string {
  return keyOfHost({ name: hostname(), runtimeDir: inspection.site.runtimeDir });
}

function keyOfHost({ name, runtimeDir }: Pick<Host, 'name' | 'runtimeDir'>): string {
  return `${name} ${runtimeDir}`;
}
