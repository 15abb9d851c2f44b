import { randomInt } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';
import { V7Generator } from 'uuidv7';
import type { Caller } from '../call/caller.ts';
import { messageOf } from '../errors/cause.ts';
import { ConfigError } from '../manifest/problem.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Stamp } from '../plan/situation.ts';
import { type Entry, eventAt, type TickEvent } from '../record/events.ts';
import type { Store } from '../store/store.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { followRules, type RulesReader } from './read-rules.ts';

export interface DispatcherOptions {
  /** Asked anew for each round, since a tick may outlive an edit. */
  settings(): Settings;
  store: Store;
  clock: Clock;
  /** How long to wait for a lane's lock. */
  wait: number;
  /** Once it aborts, nothing more is started. */
  stop: AbortSignal;
  onEntry(entry: Entry): Promise<void>;
  host?: string;
  loadCaller?(settings: Settings): Promise<Caller>;
  reachesApi?(settings: Settings): Promise<boolean>;
}

/** What the rounds of one tick, or of one manual run, share. */
export interface Dispatcher extends Required<Omit<DispatcherOptions, 'onEntry'>> {
  /** Aborts when the grace after `stop` is over, and ends the calls in flight. */
  cutOff: AbortSignal;
  /** All that has been reported, in order. */
  entries: Entry[];
  report(entry: Entry): Promise<void>;
  rules: RulesReader;
  /** Keeps the calls in flight to `max_parallel`. */
  limitCalls: LimitFunction;
}

const GRACE = 5 * SECOND;

export function createDispatcher({ onEntry, ...options }: DispatcherOptions): Dispatcher {
  const entries: Entry[] = [];
  const callers = new WeakMap<Settings, Caller>();
  const grace = new AbortController();
  setMaxListeners(0, options.stop, grace.signal);
  options.stop.addEventListener('abort', () => setTimeout(() => grace.abort(), GRACE).unref());
  return {
    async loadCaller(settings) {
      const caller =
        callers.get(settings) ?? (await (await import('../call/caller.ts')).loadCaller(settings));
      callers.set(settings, caller);
      return caller;
    },
    async reachesApi(settings) {
      const { whyUnreachable, originsOf } = await import('../call/listening.ts');
      return !(await whyUnreachable(originsOf(settings)));
    },
    host: hostname(),
    ...options,
    cutOff: grace.signal,
    entries,
    report(entry) {
      entries.push(entry);
      return onEntry(entry);
    },
    rules: followRules(),
    limitCalls: pLimit(options.settings().maxParallel),
  };
}

/** The event for an error that ended a tick, or one of its lanes. */
export function failureAt(now: number, zone: string, error: unknown, lane?: string): TickEvent {
  return eventAt(
    now,
    zone,
    error instanceof ConfigError ? 'manifest-refused' : 'error',
    messageOf(error),
    lane,
  );
}

// Its default is Web Crypto, which takes longer to load and to call.
const uuids = new V7Generator({ nextUint32: () => randomInt(2 ** 32) });

/** A version 7 UUID starts with the time, so new ones land at the end of their index. */
export function newId(): string {
  return uuids.generate().toString();
}

export function stampOf({ host, clock }: Dispatcher): Stamp {
  return { host, at: clock.now(), newId };
}

/** For a preview. */
export function localStamp(at: number): Stamp {
  return { host: hostname(), at, newId };
}
