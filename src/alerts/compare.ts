/** The one comparison: what is open now against what was last alerted. It is pure, and sends nothing. */
import { kindOf } from '../health/finding.ts';
import type { AlertState, Item, Loss, Note, Topic, Words } from '../record/alerts.ts';
import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { withFewPasses } from './passes.ts';

/** A topic as a tick finds it. */
export interface Found extends Pick<Topic, 'key' | 'code' | 'jobId' | 'foundBy' | 'words' | 'ended'> {
  /** It keeps a topic open, and opens none. */
  isQuiet: boolean;
}

export interface FoundLoss extends Loss {
  /** The command that backfills these slots, and those from an earlier one on. */
  commandSince(from: number): string;
}

export type Ending =
  | { kind: 'mended' | 'acknowledged'; words: Words }
  /** Another topic has taken it over. */
  | { kind: 'superseded' }
  /** This tick cannot see whether it is open. */
  | { kind: 'unknown' };

export interface Findings {
  now: number;
  open: Found[];
  /** What has been open since the last comparison, and has ended. */
  over: Found[];
  losses: FoundLoss[];
  notes: Note[];
  calendarStamp?: string | undefined;
  comparedAt?: number | undefined;
  endingOf(topic: Topic): Ending;
}

const FLAPPING_CHANGES = 3;
const STEADY = 30 * MINUTE;

export function compare(before: AlertState, findings: Findings): AlertState {
  const { now, calendarStamp, comparedAt } = findings;
  const copy = structuredClone(before);
  const topics = new Map(copy.topics.map((topic) => [topic.key, topic]));
  const open = new Map(findings.open.map((found) => [found.key, found]));

  for (const found of [...findings.over.filter(({ key }) => !open.has(key)), ...findings.open]) {
    const known = topics.get(found.key);
    if (!found.isQuiet && (!known || known.ending)) topics.set(found.key, opened(known, found, now));
  }
  for (const topic of topics.values()) {
    if (!topic.ending && !open.has(topic.key)) close(topic, findings.endingOf(topic), now);
    if (topic.isFlapping && !isWithin(STEADY, topic.changes.at(-1) ?? 0, now)) stopFlapping(topic);
  }

  const state = {
    ...copy,
    calendarStamp,
    comparedAt,
    topics: [...topics.values()],
    losses: joined(copy.losses, findings.losses),
    notes: orNone(withFewPasses([...(copy.notes ?? []), ...findings.notes])),
  };
  remind(state, now);
  alertMissedSlots(state, now);
  // A topic's words change with each run. They are kept only when needed, so that most ticks write nothing.
  for (const topic of state.topics) if (topic.unsent) topic.words = open.get(topic.key)?.words ?? topic.words;
  state.topics = state.topics.filter((topic) => isWorthKeeping(topic, now));
  return withWaiting(state, now);
}

/** What is left to send once the receiver has taken some of it. */
export function delivered(state: AlertState, items: Set<Item>, now: number): AlertState {
  const topics = state.topics.map((topic) =>
    items.has(topic) ? { ...topic, unsent: undefined, sentAt: now } : topic,
  );
  const losses = state.losses.filter((loss) => !items.has(loss));
  const notes = orNone(state.notes?.filter((note) => !items.has(note)) ?? []);
  return withWaiting({ ...state, topics, losses, notes, backoff: undefined }, now);
}

function orNone(notes: Note[]): Note[] | undefined {
  return notes.length > 0 ? notes : undefined;
}

function opened(known: Topic | undefined, { isQuiet, ...found }: Found, now: number): Topic {
  const topic: Topic = { changes: [], ...known, ...found, ending: undefined, sentAt: now };
  if (kindOf(topic.code).alerted === 'at-once') change(topic, 'opened', now);
  return topic;
}

function close(topic: Topic, ending: Ending, now: number): void {
  if (ending.kind === 'unknown') return;
  topic.ending = ending.kind === 'superseded' ? topic.words : ending.words;
  const isUnsent = topic.unsent === 'opened' || topic.unsent === 'flapping';
  // A notice, such as that of a rename, has no words for its end.
  const endsInSilence = !topic.ended && !isUnsent;
  if (ending.kind === 'superseded' || endsInSilence || kindOf(topic.code).alerted !== 'at-once') {
    Object.assign(topic, { unsent: undefined, changes: [], isFlapping: false });
  } else if (ending.kind === 'acknowledged') {
    // Somebody is at work on it, and is to hear of the very next failure.
    Object.assign(topic, { unsent: isUnsent ? 'passed' : 'closed', changes: [], isFlapping: false });
  } else {
    change(topic, isUnsent ? 'passed' : 'closed', now);
  }
}

function change(topic: Topic, news: Topic['unsent'], now: number): void {
  topic.changes = [...topic.changes.filter((at) => isWithin(HOUR, at, now)), now].slice(-FLAPPING_CHANGES);
  if (topic.isFlapping) return;
  // A refused manifest never flaps: a person is editing it, and needs each error.
  topic.isFlapping = topic.changes.length >= FLAPPING_CHANGES && topic.code !== 'manifest-refused';
  topic.unsent = topic.isFlapping ? 'flapping' : news;
}

function stopFlapping(topic: Topic): void {
  const ended = topic.unsent === 'flapping' ? 'passed' : 'closed';
  Object.assign(topic, { isFlapping: false, changes: [], unsent: topic.ending ? ended : 'opened' });
}

/** When anything has not been mentioned for a day, all that is open is sent, so that a day has one reminder. */
function remind(state: AlertState, now: number): void {
  const quiet = state.topics.filter((topic) => !topic.unsent && (!topic.ending || topic.isFlapping));
  const counts = state.losses.filter(({ isUrgent }) => !isUrgent);
  const times = [...quiet.map(({ sentAt }) => sentAt), ...counts.map(({ noticedAt }) => noticedAt)];
  if (times.every((at) => isWithin(DAY, floorTo(at, MINUTE), now))) return;
  for (const topic of quiet) topic.unsent = topic.isFlapping ? 'flapping' : 'reminder';
  for (const loss of counts) loss.isUrgent = true;
}

/** If both a job's `job-missed` and its count of missed slots are to be sent, only the line with the count is. */
function alertMissedSlots({ topics, losses }: AlertState, now: number): void {
  const byJob = new Map(losses.map((loss) => [loss.jobId, loss]));
  for (const topic of topics) {
    const loss = topic.code === 'job-missed' ? byJob.get(topic.jobId ?? '') : undefined;
    if (!loss || (topic.unsent !== 'opened' && topic.unsent !== 'reminder')) continue;
    loss.isUrgent = true;
    Object.assign(topic, { unsent: undefined, sentAt: now });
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

function isWorthKeeping({ ending, unsent, changes }: Topic, now: number): boolean {
  return !ending || unsent !== undefined || changes.some((at) => isWithin(HOUR, at, now));
}

function withWaiting(state: AlertState, now: number): AlertState {
  const isWaiting =
    state.notes || state.topics.some(({ unsent }) => unsent) || state.losses.some(({ isUrgent }) => isUrgent);
  return { ...state, waitingSince: isWaiting ? Math.min(state.waitingSince ?? now, now) : undefined };
}

/** Before or after `now`, so that a time that was noted under a wrong clock holds nothing up. */
function isWithin(span: number, at: number, now: number): boolean {
  return Math.abs(now - at) < span;
}
