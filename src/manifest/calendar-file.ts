/**
 * Reads an `.ics` file. Parsing a large one takes as long as the rest of a tick, so a tick caches the years
 * around today in the runtime directory, for as long as the file and the date stay the same.
 */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type CalendarFile, type FileYear, yearOf } from '../calendar/holidays.ts';
import { parseIcs } from '../calendar/ics.ts';
import { unfold } from '../calendar/ics-file.ts';
import { decodeText, MIB, readBytes, stampOf } from '../env/text-file.ts';
import { dateAt } from '../time/zone.ts';
import type { Site } from './site.ts';

interface CachedFile {
  key: string;
  span: CalendarFile['span'];
  years: Record<number, FileYear>;
}

export interface CalendarFiles {
  read(path: string): CalendarFile;
  /** By path, the stamp that each file had just before it was read. */
  stamps: Map<string, string>;
}

export function openCalendarFiles(site: Site, writesCache: boolean): CalendarFiles {
  const cachePath = join(site.runtimeDir, 'calendar-files.json');
  const stamps = new Map<string, string>();
  const files = new Map<string, CalendarFile>();
  let cache: Record<string, CachedFile> | undefined;

  const load = (path: string): CalendarFile => {
    stamps.set(path, stampOf(path));
    const bytes = readBytes(path, 4 * MIB);
    const today = dateAt(Date.now(), site.timezone);
    const key = `${today} ${site.timezone} ${stamps.get(path)}`;
    const year = yearOf(today);
    let parsed: CalendarFile | undefined;
    const parse = () => (parsed ??= parseIcs(decodeText(unfoldBytes(bytes)), site.timezone));

    cache ??= readCache(cachePath, today);
    if (cache[path]?.key !== key) {
      const near = [year - 1, year, year + 1].map((each) => [each, parse().daysIn(each)]);
      cache[path] = { key, span: parse().span, years: Object.fromEntries(near) };
      if (writesCache) writeCache(cachePath, cache);
    }
    const { span, years } = cache[path];
    return { span, daysIn: (each) => years[each] ?? parse().daysIn(each) };
  };
  const read = (path: string) => {
    const file = files.get(path) ?? load(path);
    files.set(path, file);
    return file;
  };
  return { read, stamps };
}

/** Long lines are folded by their length in bytes, which can split a letter, so they are joined before decoding. */
function unfoldBytes(bytes: Buffer): Buffer {
  return Buffer.from(unfold(bytes.toString('latin1')), 'latin1');
}

function readCache(cachePath: string, today: string): Record<string, CachedFile> {
  try {
    const all: Record<string, CachedFile> = JSON.parse(readFileSync(cachePath, 'utf8'));
    return Object.fromEntries(Object.entries(all).filter(([, { key }]) => key.startsWith(today)));
  } catch {
    return {};
  }
}

function writeCache(cachePath: string, cache: Record<string, CachedFile>): void {
  try {
    // Removed first, so that no link is followed. A reader that finds it half written parses the calendar itself.
    rmSync(cachePath, { force: true });
    writeFileSync(cachePath, JSON.stringify(cache), { mode: 0o600, flag: 'wx' });
  } catch {
    // Before the first tick there is no runtime directory. Without a cache, the file is parsed again.
  }
}
