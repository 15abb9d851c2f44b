/**
 * Alerts follow `status`: after a tick, what it finds is compared with what each channel has been alerted of, and the
 * rest is sent. Each channel has its own state and its own lock, and none waits for another.
 */
import { messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';
import { speaksForStore } from '../health/deploy-findings.ts';
import { alertedTo, type Facts } from '../health/facts.ts';
import type { Rules } from '../plan/rules.ts';
import { type AlertState, DEFAULT_CHANNEL, NO_ALERTS } from '../record/alerts.ts';
import type { Store } from '../store/store.ts';
import { MINUTE } from '../time/duration.ts';
import { backoffAfter, holdsBack } from './backoff.ts';
import { type Channel, channelsOf, labelOf } from './channel.ts';
import { compare, delivered } from './compare.ts';
import { findingsOfChannel, findingsOfHost, type Survey, surveyOf } from './findings.ts';
import type { AlertJson } from './formats.ts';
import { isOtherHostAtWork, thisHost } from './hosts.ts';
import { hostMemory, type Memory, storeMemory } from './memory.ts';
import { nextMessage } from './message.ts';
import { type News, shareOf } from './news.ts';

export interface TickContext {
  facts: Facts;
  /** Absent when the store could not be read. */
  shared?: { store: Store; news: News };
  /**
   * What to do about this host's own problems. `not-evaluated` is for a manual run, which says nothing of how ticks go.
   * `forgets` is for a runtime directory that cannot be used, and so cannot keep what was alerted.
   */
  host: 'not-evaluated' | 'remembers' | 'forgets';
  /** Set where nobody reads the output. A channel that has no URL is then left to the next tick. */
  isUnread?: boolean;
}

export type Post = (text: string, findings: AlertJson[], channel: Channel) => Promise<unknown>;

/** A comparison that has been stored, and whose memory is locked. */
interface Outbox {
  state: AlertState;
  write(state: AlertState): Promise<void>;
  release(): Promise<void>;
}

/** Slack takes about one a second. What is left goes with the next tick. */
const MAX_MESSAGES = 3;

/** When all channels are done, it throws if a receiver has not taken a message. That message then waits. */
export async function followStatus(post: Post, context: TickContext): Promise<void> {
  let survey: Survey | undefined;
  const surveyOnce = (rules: Rules) => {
    survey ??= surveyOf(context.facts, rules);
    return survey;
  };
  const failures: string[] = [];
  await Promise.all(
    channelsOf(context.facts.inspection)
      .filter(({ url }) => url || !context.isUnread)
      .map((channel) =>
        followChannel(post, channel, context, surveyOnce).catch((error) => {
          failures.push(`${labelOf(channel.name)}: ${messageOf(error)}`);
        }),
      ),
  );
  if (failures.length > 0) throw new ExpectedError(failures.join('; '));
}

async function followChannel(
  post: Post,
  channel: Channel,
  context: TickContext,
  survey: (rules: Rules) => Survey,
): Promise<void> {
  const hearsOfHost = channel.name === DEFAULT_CHANNEL && context.host !== 'not-evaluated';
  let { facts } = context;
  const outboxes: Outbox[] = [];
  try {
    try {
      outboxes.push(...(await outboxOfStore(channel, context, survey)));
    } catch (error) {
      if (!hearsOfHost) throw error;
      facts = { ...facts, storeError: messageOf(error) };
    }
    if (hearsOfHost) outboxes.unshift(...(await outboxOfHost({ ...context, facts })));
    await deliver(post, channel, outboxes, facts);
  } finally {
    for (const outbox of outboxes) await outbox.release();
  }
}

async function outboxOfStore(
  { name, url }: Channel,
  { facts, shared }: TickContext,
  survey: (rules: Rules) => Survey,
): Promise<Outbox[]> {
  if (!shared || !facts.rules || !speaksForStore(facts)) return [];
  const before = alertedTo(facts, name);
  // A host with no webhook leaves the alerts to a host that has one.
  const other = isOtherHostAtWork(facts, before.webhookHost) ? before.webhookHost : undefined;
  if (other && !url) return [];
  const share = shareOf(shared.news, name, facts.rules.settings, facts.alerted.channels);
  const after = {
    ...compare(before, findingsOfChannel(name, survey(facts.rules), share)),
    webhookHost: url ? (other ?? thisHost(facts)) : undefined,
    taken: share.taken,
  };
  return share.finished.length > 0 || hasWork(before, after)
    ? openOutbox(storeMemory(shared.store, name, share.finished, facts.now), before, after)
    : [];
}

async function outboxOfHost({ facts, host }: TickContext): Promise<Outbox[]> {
  const before = facts.alerted.host ?? NO_ALERTS;
  const after = compare(before, findingsOfHost(facts));
  // The file is made while all is well, since a full disk would have no room for it.
  if (facts.alerted.host && !hasWork(before, after)) return [];
  // With nowhere to remember a message, it is sent each quarter of an hour, and not by every tick.
  const unremembered =
    Math.floor(facts.now / MINUTE) % 15 === 0
      ? [{ state: after, write: async () => {}, release: async () => {} }]
      : [];
  if (host === 'forgets') return unremembered;
  return openOutbox(hostMemory(facts.inspection.site), before, after).catch(() => unremembered);
}

function hasWork(before: AlertState, after: AlertState): boolean {
  return after.waitingSince !== undefined || JSON.stringify(before) !== JSON.stringify(after);
}

/** Gives none if another tick holds the lock, or has written since `before` was read. That tick or the next sends. */
async function openOutbox(memory: Memory, before: AlertState, after: AlertState): Promise<Outbox[]> {
  const lock = await memory.lock();
  let outboxes: Outbox[] = [];
  try {
    if (!lock || (await memory.read()).version !== before.version) return outboxes;
    const state = { ...after, version: before.version + 1 };
    // Stored before it is sent: a message that cannot be remembered would be sent by every tick.
    await memory.writeCompared(state);
    outboxes = [{ state, write: memory.write, release: lock.release }];
    return outboxes;
  } finally {
    if (outboxes.length === 0) await lock?.release();
  }
}

/** A crash between a message and its write sends it again. */
async function deliver(post: Post, channel: Channel, outboxes: Outbox[], facts: Facts): Promise<void> {
  const { inspection, now } = facts;
  const update = async (change: (state: AlertState) => AlertState) => {
    for (const outbox of outboxes) {
      outbox.state = { ...change(outbox.state), version: outbox.state.version + 1 };
      await outbox.write(outbox.state);
    }
  };
  for (let count = 0; count < MAX_MESSAGES; count++) {
    const states = outboxes.map(({ state }) => state);
    const message = nextMessage(states, inspection.site, channel);
    if (!message || states.some(({ backoff }) => holdsBack(backoff, message.subject, now))) return;
    await post(message.text, message.findings, channel).catch(async (error) => {
      const before = states.find(({ backoff }) => backoff)?.backoff;
      const backoff = backoffAfter(error, before, message.subject, now);
      if (before || backoff) await update((state) => ({ ...state, backoff }));
      throw error;
    });
    await update((state) => delivered(state, message.items, now));
  }
}
