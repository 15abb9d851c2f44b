/** What a host must remember when its store is down or its disk is full. */
import { closeSync, ftruncateSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { openPrivate } from '../env/runtime-dir.ts';
import type { Site } from '../manifest/site.ts';
import type { AlertState } from '../record/alerts.ts';
import type { RunWithResult } from '../record/run.ts';

/** How this host's ticks have been ending. */
export interface TickEnds {
  /** When the last one started or ended. */
  at: number;
  /** How many have started since one ended. */
  unended: number;
  /** Why the last to end could not do its work, and since when that has been so. */
  failure?: { message: string; since: number } | undefined;
}

export interface UnsavedEnd {
  claimId: string;
  ended: RunWithResult;
}

interface Contents {
  'ticks.json': TickEnds;
  'alerts.json': AlertState;
  /** Calls that ended while the store took no write. */
  'unsaved.json': UnsavedEnd[];
  /** When a tick last reported a failure of its own. */
  'heartbeat.json': { failedAt: number };
  /** By origin, the proxy that its latest reply showed. */
  'proxies.json': Record<string, string>;
  'store.json': { id: string | undefined; revision: number };
}

const RESERVED = 16 * 1024;

/** Undefined if the file is absent or half written. At worst, that repeats an alert. */
export function readHostFile<Name extends keyof Contents>(
  site: Site,
  name: Name,
): Contents[Name] | undefined {
  try {
    return JSON.parse(readFileSync(join(site.runtimeDir, name), 'utf8'));
  } catch {
    return undefined;
  }
}

/** Padded and overwritten in place, so that it needs no new block when the disk is full. */
export function writeHostFile<Name extends keyof Contents>(
  site: Site,
  name: Name,
  value: Contents[Name],
): void {
  const text = JSON.stringify(value);
  const bytes = Buffer.alloc(Math.max(RESERVED, Buffer.byteLength(text)), ' ');
  bytes.write(text);
  const fd = openPrivate(join(site.runtimeDir, name));
  try {
    writeSync(fd, bytes, 0, bytes.length, 0);
    ftruncateSync(fd, bytes.length);
  } finally {
    closeSync(fd);
  }
}

/** For what is worth remembering, but not worth a failure. On a full disk the store fails too, and the tick says so. */
export function tryWriteHostFile<Name extends keyof Contents>(
  site: Site,
  name: Name,
  value: Contents[Name],
): void {
  try {
    writeHostFile(site, name, value);
  } catch {
    // It is then forgotten.
  }
}
