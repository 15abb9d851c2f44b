/**
 * Reads an `.ics` file. Parsing a large one takes as long as the rest of a tick, so a tick leaves the years
 * around today in the runtime directory, for as long as the file and the date stay the same.
 */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type CalendarFile, type HolidayYear, type Years, yearOf } from '../calendar/holidays.ts';
import { parseIcs } from '../calendar/ics.ts';
import { decodeText, MIB, readBytes, stampOf } from '../env/text-file.ts';
import { dateAt } from '../time/zone.ts';
import type { Site } from './site.ts';

interface Digest {
  key: string;
  years: Years;
  daysOff: Record<number, HolidayYear>;
}

export interface CalendarFiles {
  read(path: string): CalendarFile;
  /** Of every file that was asked for, as it was just before it was read. */
  stamps: Map<string, string>;
}

export function openCalendarFiles(site: Site, keepsDigests: boolean): CalendarFiles {
  const store = join(site.runtimeDir, 'calendar-files.json');
  const stamps = new Map<string, string>();
  const files = new Map<string, CalendarFile>();
  let digests: Record<string, Digest> | undefined;

  const load = (path: string): CalendarFile => {
    stamps.set(path, stampOf(path));
    const bytes = readBytes(path, 4 * MIB);
    const today = dateAt(Date.now(), site.timezone);
    const [key, year] = [`${today} ${stamps.get(path)}`, yearOf(today)];
    let parsed: CalendarFile | undefined;
    const parse = () => (parsed ??= parseIcs(decodeText(unfold(bytes)), year + 1));

    digests ??= readDigests(store, today);
    if (digests[path]?.key !== key) {
      const near = [year - 1, year, year + 1].map((each) => [each, parse().daysOff(each)]);
      digests[path] = { key, years: parse().years, daysOff: Object.fromEntries(near) };
      if (keepsDigests) writeDigests(store, digests);
    }
    const { years, daysOff } = digests[path];
    return { years, daysOff: (each) => daysOff[each] ?? parse().daysOff(each) };
  };
  const read = (path: string) => {
    const file = files.get(path) ?? load(path);
    files.set(path, file);
    return file;
  };
  return { read, stamps };
}

/** Long lines are folded by their length in bytes, which can part a letter, so they are joined before decoding. */
function unfold(bytes: Buffer): Buffer {
  return Buffer.from(bytes.toString('latin1').replace(/\r?\n[ \t]/g, ''), 'latin1');
}

function readDigests(store: string, today: string): Record<string, Digest> {
  try {
    const all: Record<string, Digest> = JSON.parse(readFileSync(store, 'utf8'));
    return Object.fromEntries(Object.entries(all).filter(([, { key }]) => key.startsWith(today)));
  } catch {
    return {};
  }
}

function writeDigests(store: string, digests: Record<string, Digest>): void {
  try {
    // Made anew, so that no link is followed. A reader that meets half of one parses the calendar itself.
    rmSync(store, { force: true });
    writeFileSync(store, JSON.stringify(digests), { mode: 0o600, flag: 'wx' });
  } catch {
    // Before the first tick there is no runtime directory. Without a digest, the file is parsed again.
  }
}
