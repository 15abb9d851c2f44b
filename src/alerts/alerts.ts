/** Alerts follow `status`: after a tick, what it finds is compared with what was last alerted, and the rest is sent. */
import { messageOf } from '../errors/cause.ts';
import { speaksForStore } from '../health/deploy-findings.ts';
import type { Facts } from '../health/facts.ts';
import type { HttpReply } from '../http/exchange.ts';
import { type AlertState, NO_ALERTS } from '../record/alerts.ts';
import type { Store } from '../store/store.ts';
import { MINUTE } from '../time/duration.ts';
import { compare, delivered } from './compare.ts';
import { findingsOfHost, findingsOfStore, otherWebhookHost, thisHost } from './findings.ts';
import { hostMemory, type Memory, storeMemory } from './memory.ts';
import { nextMessage } from './message.ts';
import type { News } from './news.ts';

export interface TickContext {
  facts: Facts;
  /** Absent when the store could not be read. */
  shared?: { store: Store; news: News };
  /** A manual run says nothing of how ticks go. A runtime directory that is refused can remember nothing. */
  host: 'not-evaluated' | 'remembers' | 'forgets';
}

/** A comparison that has been stored, and whose memory is locked. */
interface Outbox {
  state: AlertState;
  write(state: AlertState): Promise<void>;
  release(): Promise<void>;
}

export type Post = (text: string) => Promise<unknown>;

/** Slack takes about one a second. What is left goes with the next tick. */
const MAX_MESSAGES = 3;

/** It throws when the receiver does not take a message, which then waits for the next tick. */
export async function followStatus(post: Post, context: TickContext): Promise<void> {
  let { facts } = context;
  const outboxes: Outbox[] = [];
  try {
    try {
      outboxes.push(...(await outboxOfStore(context)));
    } catch (error) {
      if (context.host === 'not-evaluated') throw error;
      facts = { ...facts, storeError: messageOf(error) };
    }
    outboxes.unshift(...(await outboxOfHost({ ...context, facts })));
    await deliver(post, outboxes, facts);
  } finally {
    for (const outbox of outboxes) await outbox.release();
  }
}

export async function postAlert(address: string, text: string): Promise<HttpReply> {
  const { send } = await import('./send.ts');
  const body = JSON.stringify({ text, mrkdwn: false });
  return send({
    url: new URL(address),
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
}

async function outboxOfStore({ facts, shared }: TickContext): Promise<Outbox[]> {
  if (!shared || !facts.rules || !speaksForStore(facts)) return [];
  const hasWebhook = facts.inspection.env.alertUrl !== undefined;
  const other = otherWebhookHost(facts);
  if (other && !hasWebhook) return [];
  const { store, news } = shared;
  const before = facts.alerted.store;
  const webhookHost = hasWebhook ? (other ?? thisHost(facts)) : undefined;
  const after = { ...compare(before, findingsOfStore(facts, facts.rules, news)), webhookHost };
  const hasNews = news.recoveries.length + news.missed.length > 0;
  return hasNews || hasWork(before, after)
    ? openOutbox(storeMemory(store, news, facts.now), before, after)
    : [];
}

async function outboxOfHost({ facts, host }: TickContext): Promise<Outbox[]> {
  if (host === 'not-evaluated') return [];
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

/** A tick that finds another at it, or done since `before` was read, leaves the sending to that one and the next. */
async function openOutbox(memory: Memory, before: AlertState, after: AlertState): Promise<Outbox[]> {
  const lock = await memory.lock();
  let outboxes: Outbox[] = [];
  try {
    if (!lock || (await memory.read()).version !== before.version) return outboxes;
    const state = { ...after, version: before.version + 1 };
    // Stored before it is sent: a message that cannot be remembered would be sent by every tick.
    await memory.take(state);
    outboxes = [{ state, write: memory.write, release: lock.release }];
    return outboxes;
  } finally {
    if (outboxes.length === 0) await lock?.release();
  }
}

/** A crash between a message and its write sends it again. */
async function deliver(post: Post, outboxes: Outbox[], { inspection, now }: Facts): Promise<void> {
  for (let count = 0; count < MAX_MESSAGES; count++) {
    const message = nextMessage(
      outboxes.map(({ state }) => state),
      inspection.site,
    );
    if (!message) return;
    await post(message.text);
    for (const outbox of outboxes) {
      outbox.state = { ...delivered(outbox.state, message.items, now), version: outbox.state.version + 1 };
      await outbox.write(outbox.state);
    }
  }
}
