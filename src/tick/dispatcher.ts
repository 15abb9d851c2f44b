import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { Caller } from '../call/caller.ts';
import { ConfigError } from '../config/problem.ts';
import type { Settings } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import type { Controls } from '../record/controls.ts';
import type { RunRecord, Stamp } from '../record/record.ts';
import type { Queries } from '../store/engine/sql.ts';
import type { Store } from '../store/store.ts';
import { followControls } from '../store/tables/controls.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { formatInstant } from '../time/zone.ts';
import { type Limit, limitTo } from './limit.ts';

export interface TickEvent {
  event:
    | 'lock-busy'
    | 'manifest-refused'
    | 'error'
    | 'warning'
    | 'cursor-reset'
    | 'calendar-unknown'
    | 'calendar-synced';
  at: string;
  message: string;
  lane?: string;
}

/** A line of the log. */
export type Entry = RunRecord | TickEvent;

export interface DispatcherOptions {
  /** Asked anew for each pass, since a tick may outlive an edit. */
  settings(): Settings;
  store: Store;
  clock: Clock;
  /** How long to wait for a lane's lock. */
  wait: number;
  /** Once it aborts, nothing more is started. */
  stop: AbortSignal;
  onEntry(entry: Entry): Promise<void>;
  loadCaller?(settings: Settings): Promise<Caller>;
}

/** What the passes of one tick, or of one manual run, share. */
export interface Dispatcher extends Required<Omit<DispatcherOptions, 'onEntry'>> {
  host: string;
  /** Aborts when the grace after `stop` is over, and ends the calls in flight. */
  cutOff: AbortSignal;
  /** All that has been reported, in order. */
  entries: Entry[];
  report(entry: Entry): Promise<void>;
  controls(queries: Queries): Promise<Controls>;
  /** Keeps the calls in flight to `max_parallel`. */
  calls: Limit;
}

const GRACE = 5 * SECOND;

export function createDispatcher({ onEntry, ...options }: DispatcherOptions): Dispatcher {
  const entries: Entry[] = [];
  const grace = new AbortController();
  setMaxListeners(0, options.stop, grace.signal);
  options.stop.addEventListener('abort', () => setTimeout(() => grace.abort(), GRACE).unref());
  return {
    loadCaller: async (settings) => (await import('../call/caller.ts')).loadCaller(settings),
    ...options,
    host: hostname(),
    cutOff: grace.signal,
    entries,
    report(entry) {
      entries.push(entry);
      return onEntry(entry);
    },
    controls: followControls(),
    calls: limitTo(options.settings().maxParallel),
  };
}

export function eventAt(
  now: number,
  zone: string,
  event: TickEvent['event'],
  message: string,
  lane?: string,
): TickEvent {
  return { event, at: formatInstant(now, zone), message, ...(lane === undefined ? {} : { lane }) };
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

export function isRecord(entry: Entry): entry is RunRecord {
  return 'run_id' in entry;
}

/** The run id is a version 7 UUID: it starts with the time, so new ones land at the end of their index. */
export function stampAt(now: number, host: string): Stamp {
  const time = now.toString(16).padStart(12, '0');
  return { runId: `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`, host, now };
}
