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
import { groupBy } from '../lists/group-by.ts';
import { jobWithId } from '../manifest/manifest.ts';
import { backfillCommand } from '../plan/backfill.ts';
import type { Rules } from '../plan/rules.ts';
import { DEFAULT_CHANNEL, type Note, type Topic, type Words } from '../record/alerts.ts';
import { settledState } from '../record/run.ts';
import { floorTo, HOUR } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { recipientsOf } from './channel.ts';
import type { Ending, Findings, Found, FoundLoss } from './compare.ts';
import { endingsIn } from './ending.ts';
import { thisHost } from './hosts.ts';
import { cleaned } from './message.ts';
import type { News } from './news.ts';
import { noteOfPass } from './passes.ts';

const NAMES_SHOWN = 20;
/** Room for 16 numbers with their names. */
const LONGEST_RESULT = 1500;

/** A full disk fails the opening of the store in one tick, and a write in the next. Both are one topic. */
const CANNOT_WORK = { key: 'ticks', ended: 'Ticks do their work again, and the store works' };

/** What is wrong with this host's own ticks. While the manifest is refused, no other topic ends: nothing is tried. */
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
  return { now, open, over: [], losses: [], notes: [], endingOf: ending };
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
    over: endedFailuresOf(facts, rules, news),
    losses: lossesOf(facts, rules, news),
    notes: notesOf(facts, news),
    // These change each hour. Without them, any other channel's state is written only when it has news.
    ...(channel === DEFAULT_CHANNEL && { calendarStamp, comparedAt }),
    endingOf: endingsIn(channel, findings, survey),
  };
}

function calendarStampOf({ now, sync, hosts }: Facts): string {
  return [Math.floor(now / HOUR), sync?.attemptedAt, ...hosts.map(({ stamp }) => stamp).sort()].join(' ');
}

/** Findings with one cause become one topic. */
function topicsOf(findings: Finding[], facts: Facts): Found[] {
  const alerted = findings.filter(({ code }) => kindOf(code).alerted);
  const groups = groupBy(alerted, (finding) => finding.cause?.key ?? keyOf(finding));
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
function endedFailuresOf(facts: Facts, rules: Rules, { events }: News): Found[] {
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
