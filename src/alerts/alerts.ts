/** Alerts follow `status`: after a tick, what it finds is compared with what was last told, and the rest is sent. */
import { messageOf } from '../errors/cause.ts';
import { speaksForStore } from '../health/deploy-findings.ts';
import type { Facts } from '../health/facts.ts';
import type { HttpReply } from '../http/exchange.ts';
import { NOTHING_TOLD, type Told } from '../record/told.ts';
import type { Backlog } from '../store/backlog.ts';
import type { Store } from '../store/store.ts';
import { MINUTE } from '../time/duration.ts';
import { compare, delivered } from './compare.ts';
import { hostMemory, type Memory, storeMemory } from './memory.ts';
import { nextMessage } from './message.ts';
import { sightOfHost, sightOfStore } from './sight.ts';

export interface Occasion {
  facts: Facts;
  /** Absent when the store could not be read. */
  shared?: { store: Store; backlog: Backlog };
  /** A manual run says nothing of how ticks go. A runtime directory that is refused can remember nothing. */
  host: 'not-judged' | 'remembers' | 'forgets';
}

/** A comparison that has been stored, and whose memory is locked. */
interface Turn {
  told: Told;
  write(told: Told): Promise<void>;
  release(): Promise<void>;
}

type Post = (text: string) => Promise<unknown>;

/** Slack takes about one a second. What is left goes with the next tick. */
const MAX_MESSAGES = 3;

/** It throws when the receiver does not take a message, which then waits for the next tick. */
export async function followStatus(post: Post, occasion: Occasion): Promise<void> {
  let { facts } = occasion;
  const turns: Turn[] = [];
  try {
    try {
      turns.push(...(await turnOfStore(occasion)));
    } catch (error) {
      if (occasion.host === 'not-judged') throw error;
      facts = { ...facts, storeError: messageOf(error) };
    }
    turns.unshift(...(await turnOfHost({ ...occasion, facts })));
    await deliver(post, turns, facts);
  } finally {
    for (const turn of turns) await turn.release();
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

async function turnOfStore({ facts, shared }: Occasion): Promise<Turn[]> {
  if (!shared || !facts.rules || !speaksForStore(facts)) return [];
  const { store, backlog } = shared;
  const before = facts.told.store;
  const after = compare(before, sightOfStore(facts, facts.rules, backlog));
  const hasBacklog = backlog.ids.queue.length + backlog.ids.missed.length > 0;
  return hasBacklog || needsTurn(before, after)
    ? takeTurn(storeMemory(store, backlog, facts.now), before, after)
    : [];
}

async function turnOfHost({ facts, host }: Occasion): Promise<Turn[]> {
  if (host === 'not-judged') return [];
  const before = facts.told.host ?? NOTHING_TOLD;
  const after = compare(before, sightOfHost(facts));
  // The file is made while all is well, since a full disk would have no room for it.
  if (facts.told.host && !needsTurn(before, after)) return [];
  // With nowhere to remember a message, it is sent each quarter of an hour, and not by every tick.
  const unremembered =
    Math.floor(facts.now / MINUTE) % 15 === 0
      ? [{ told: after, write: async () => {}, release: async () => {} }]
      : [];
  if (host === 'forgets') return unremembered;
  return takeTurn(hostMemory(facts.inspection.site), before, after).catch(() => unremembered);
}

function needsTurn(before: Told, after: Told): boolean {
  return after.waitingSince !== undefined || JSON.stringify(before) !== JSON.stringify(after);
}

/** A tick that finds another at it, or done since `before` was read, leaves the telling to that one and the next. */
async function takeTurn(memory: Memory, before: Told, after: Told): Promise<Turn[]> {
  const lock = await memory.lock();
  let turns: Turn[] = [];
  try {
    if (!lock || (await memory.read()).version !== before.version) return turns;
    const told = { ...after, version: before.version + 1 };
    // Stored before it is sent: a message that cannot be remembered would be sent by every tick.
    await memory.take(told);
    turns = [{ told, write: memory.write, release: lock.release }];
    return turns;
  } finally {
    if (turns.length === 0) await lock?.release();
  }
}

/** A crash between a message and its write sends it again. */
async function deliver(post: Post, turns: Turn[], { inspection, now }: Facts): Promise<void> {
  for (let count = 0; count < MAX_MESSAGES; count++) {
    const message = nextMessage(
      turns.map(({ told }) => told),
      inspection.site,
    );
    if (!message) return;
    await post(message.text);
    for (const turn of turns) {
      turn.told = { ...delivered(turn.told, message.items, now), version: turn.told.version + 1 };
      await turn.write(turn.told);
    }
  }
}
