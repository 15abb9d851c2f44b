/** The one comparison: what stands now against what was last told. It is pure, and sends nothing. */
import { kindOf } from '../health/finding.ts';
import type { Loss, Told, Topic, Words } from '../record/told.ts';
import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';

/** A topic as a tick finds it. */
export interface Found extends Pick<Topic, 'key' | 'code' | 'jobId' | 'foundBy' | 'words' | 'ended'> {
  /** It keeps a topic open, and opens none. */
  isQuiet: boolean;
  /** Release 1.0.0 has told of its opening. */
  isTold?: boolean;
}

export interface FoundLoss extends Loss {
  /** The command that makes up these slots, and those from an earlier one on. */
  commandSince(from: number): string;
}

export type Ending =
  | { kind: 'mended' | 'acknowledged'; words: Words }
  /** Another topic has taken it over. */
  | { kind: 'superseded' }
  /** This tick cannot see whether it stands. */
  | { kind: 'unknown' };

export interface Sight {
  now: number;
  standing: Found[];
  /** What has stood at some time since the last comparison. */
  passed: Found[];
  losses: FoundLoss[];
  calendarStamp?: string;
  endingOf(topic: Topic): Ending;
}

const FLAPPING_CHANGES = 3;
const STEADY = 30 * MINUTE;

export function compare(before: Told, sight: Sight): Told {
  const { now, calendarStamp } = sight;
  const copy = structuredClone(before);
  const topics = new Map(copy.topics.map((topic) => [topic.key, topic]));
  const standing = new Map(sight.standing.map((found) => [found.key, found]));

  for (const found of [...sight.passed.filter(({ key }) => !standing.has(key)), ...sight.standing]) {
    const known = topics.get(found.key);
    if (!found.isQuiet && (!known || known.ending)) topics.set(found.key, opened(known, found, now));
  }
  for (const topic of topics.values()) {
    if (!topic.ending && !standing.has(topic.key)) close(topic, sight.endingOf(topic), now);
    if (topic.isFlapping && !isWithin(STEADY, topic.changes.at(-1) ?? 0, now)) settle(topic);
  }

  const told = {
    ...copy,
    calendarStamp,
    topics: [...topics.values()],
    losses: joined(copy.losses, sight.losses),
  };
  remind(told, now);
  letLossesSpeak(told, now);
  // A topic's words change with each run. They are kept only when needed, so that most ticks write nothing.
  for (const topic of told.topics)
    if (topic.untold) topic.words = standing.get(topic.key)?.words ?? topic.words;
  told.topics = told.topics.filter((topic) => isWorthKeeping(topic, now));
  return withWaiting(told, now);
}

/** What is left to tell once the receiver has taken some of it. */
export function delivered(told: Told, items: Set<Topic | Loss>, now: number): Told {
  const topics = told.topics.map((topic) =>
    items.has(topic) ? { ...topic, untold: undefined, toldAt: now } : topic,
  );
  return withWaiting({ ...told, topics, losses: told.losses.filter((loss) => !items.has(loss)) }, now);
}

function opened(known: Topic | undefined, { isQuiet, isTold, ...found }: Found, now: number): Topic {
  const topic: Topic = { changes: [], ...known, ...found, ending: undefined, toldAt: now };
  if (kindOf(topic.code).told === 'at-once') change(topic, isTold ? undefined : 'opened', now);
  return topic;
}

function close(topic: Topic, ending: Ending, now: number): void {
  if (ending.kind === 'unknown') return;
  topic.ending = ending.kind === 'superseded' ? topic.words : ending.words;
  const isUnheard = topic.untold === 'opened' || topic.untold === 'flapping';
  const hasLapsed = !topic.ended && !isUnheard;
  if (ending.kind === 'superseded' || hasLapsed || kindOf(topic.code).told !== 'at-once') {
    Object.assign(topic, { untold: undefined, changes: [], isFlapping: false });
  } else if (ending.kind === 'acknowledged') {
    // Somebody is at work on it, and is to hear of the very next failure.
    Object.assign(topic, { untold: isUnheard ? 'passed' : 'closed', changes: [], isFlapping: false });
  } else {
    change(topic, isUnheard ? 'passed' : 'closed', now);
  }
}

function change(topic: Topic, news: Topic['untold'], now: number): void {
  topic.changes = [...topic.changes.filter((at) => isWithin(HOUR, at, now)), now].slice(-FLAPPING_CHANGES);
  if (topic.isFlapping) return;
  // An edit is somebody's doing, and each has its own error.
  topic.isFlapping = topic.changes.length >= FLAPPING_CHANGES && topic.code !== 'manifest-refused';
  topic.untold = topic.isFlapping ? 'flapping' : news;
}

function settle(topic: Topic): void {
  const ended = topic.untold === 'flapping' ? 'passed' : 'closed';
  Object.assign(topic, { isFlapping: false, changes: [], untold: topic.ending ? ended : 'opened' });
}

/** When anything has gone a day untold, all that stands is told, so that a day has one reminder. */
function remind(told: Told, now: number): void {
  const quiet = told.topics.filter((topic) => !topic.untold && (!topic.ending || topic.isFlapping));
  const counts = told.losses.filter(({ isUrgent }) => !isUrgent);
  const times = [...quiet.map(({ toldAt }) => toldAt), ...counts.map(({ noticedAt }) => noticedAt)];
  if (times.every((at) => isWithin(DAY, floorTo(at, MINUTE), now))) return;
  for (const topic of quiet) topic.untold = topic.isFlapping ? 'flapping' : 'reminder';
  for (const loss of counts) loss.isUrgent = true;
}

/** Where `job-missed` has news and the job has slots to tell, the line with their count says both. */
function letLossesSpeak({ topics, losses }: Told, now: number): void {
  const byJob = new Map(losses.map((loss) => [loss.jobId, loss]));
  for (const topic of topics) {
    const loss = topic.code === 'job-missed' ? byJob.get(topic.jobId ?? '') : undefined;
    if (!loss || (topic.untold !== 'opened' && topic.untold !== 'reminder')) continue;
    loss.isUrgent = true;
    Object.assign(topic, { untold: undefined, toldAt: now });
  }
}

/** A job has one count, so that a receiver that is down for weeks costs no more room than that. */
function joined(before: Loss[], added: FoundLoss[]): Loss[] {
  const losses = new Map(before.map((loss) => [loss.jobId, loss]));
  for (const { commandSince, ...loss } of added) {
    const old = losses.get(loss.jobId);
    const slots = (old?.words.slots ?? 0) + (loss.words.slots ?? 0);
    const since = (old ?? loss).words.since ?? loss.noticedAt;
    const words = { ...loss.words, slots, since, command: commandSince(since) };
    losses.set(loss.jobId, { ...(old ?? loss), words, isUrgent: loss.isUrgent || Boolean(old?.isUrgent) });
  }
  return [...losses.values()];
}

function isWorthKeeping({ ending, untold, changes }: Topic, now: number): boolean {
  return !ending || untold !== undefined || changes.some((at) => isWithin(HOUR, at, now));
}

function withWaiting(told: Told, now: number): Told {
  const isWaiting = told.topics.some(({ untold }) => untold) || told.losses.some(({ isUrgent }) => isUrgent);
  return { ...told, waitingSince: isWaiting ? Math.min(told.waitingSince ?? now, now) : undefined };
}

/** Either way round, so that a time that was noted under a wrong clock holds nothing up. */
function isWithin(span: number, at: number, now: number): boolean {
  return Math.abs(now - at) < span;
}
