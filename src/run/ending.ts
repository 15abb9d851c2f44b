/** How a tick ended. It is kept in a file, since the store may be why the tick failed. */
import { secretsOf } from '../env/env.ts';
import { messageOf } from '../errors/cause.ts';
import { redact } from '../errors/redact.ts';
import { ConfigError } from '../manifest/problem.ts';
import type { Inspection } from '../manifest/settings.ts';
import type { Site } from '../manifest/site.ts';
import { type Entry, isRecord, type TickEvent } from '../record/events.ts';
import { readHostFile, type TickEnds, tryWriteHostFile } from '../store/host-files.ts';
import type { Store } from '../store/store.ts';
import { floorTo, MINUTE } from '../time/duration.ts';

/** How a tick or a manual run went. */
export interface RunEnding {
  kind: 'tick' | 'manual';
  startedAt: number;
  /** The configuration that it began with, which may have been refused. */
  inspection: Inspection;
  /** Gives the current configuration. */
  config(): Inspection;
  /** Whether there is a runtime directory that may be written. */
  hasRuntimeDir: boolean;
  /** Undefined when it could not be opened. */
  store: Store | undefined;
  entries: Entry[];
  /** What kept the work from being done, if anything did. */
  error: unknown;
}

/** So that `status` can see ticks that die on the way. Those that start together count once. */
export function noteStart(site: Site, now: number): void {
  const before = readHostFile(site, 'ticks.json');
  const isNewMinute = floorTo(before?.at ?? 0, MINUTE) !== floorTo(now, MINUTE);
  tryWriteHostFile(site, 'ticks.json', {
    ...before,
    at: now,
    unended: (before?.unended ?? 0) + Number(isNewMinute),
  });
}

export function noteEnd(ending: RunEnding, now: number): TickEnds {
  const { site, env } = ending.inspection;
  // A refused configuration is a problem of its own.
  const error = ending.error instanceof ConfigError ? undefined : ending.error;
  const message = error ? messageOf(error) : eventsOf(ending, 'error')[0]?.message;
  const failure =
    message === undefined
      ? undefined
      : {
          message: redact(message, secretsOf(env)).slice(0, 1000),
          since: readHostFile(site, 'ticks.json')?.failure?.since ?? now,
        };
  const ends = { at: now, unended: 0, failure };
  if (ending.hasRuntimeDir) tryWriteHostFile(site, 'ticks.json', ends);
  return ends;
}

export function eventsOf({ entries }: RunEnding, ...kinds: TickEvent['event'][]): TickEvent[] {
  return entries.filter((entry): entry is TickEvent => !isRecord(entry) && kinds.includes(entry.event));
}

export function busyLanes(ending: RunEnding): string[] {
  return eventsOf(ending, 'lock-busy').flatMap(({ lane }) => lane ?? []);
}
