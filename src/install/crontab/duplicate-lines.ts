/**
 * The live lines of a crontab that call what a manifest's jobs call. Their text is not kept, since it may
 * hold a token.
 */
import { unescape as decodeLeniently } from 'node:querystring';
import { InputError } from '../../errors/expected.ts';
import { type Conversion, readCalls } from '../../import/calls.ts';
import { type Comparable, comparableCall, comparableJob, hasSame } from '../../import/compare.ts';
import { type Entry, readEntries } from '../../import/entries.ts';
import { type Job, urlOf } from '../../manifest/manifest.ts';
import { fillRequest } from '../../manifest/placeholders.ts';
import type { Settings } from '../../manifest/settings.ts';
import { addressesIn, type CalledAddress } from './addresses.ts';
import { evaluateReplacement } from './replacement.ts';
import { readSystemTables } from './system.ts';
import type { Line } from './table.ts';

/** A line that calls what an enabled job calls. */
export interface DuplicateLine {
  line: number;
  schedule: string;
  jobs: string[];
  /** Why the jobs cannot replace the line. Undefined if they can. */
  obstacle: string | undefined;
}

interface Duplicates {
  /** Those in the user's crontab. */
  own: DuplicateLine[];
  /** Those in the system's tables, in words. */
  elsewhere: string[];
  /** Lines that stay live and that someone should look at, and replaced lines whose times will change. */
  warnings: string[];
}

interface Target {
  job: Job;
  url: URL;
  jobRequest: Comparable;
}

export function findDuplicates(crontab: Line[], settings: Settings, now: number): Duplicates {
  const own = findDuplicatesInTable(
    crontab.map(({ text }) => text),
    settings,
    now,
  );
  const warnings = own.warnings.map((warning) => `in the crontab, ${warning}`);
  const elsewhere: string[] = [];
  for (const { path, lines, isRun } of readSystemTables()) {
    const found = findDuplicatesInTable(lines, settings, now);
    const duplicates = found.duplicates.map((duplicate) => `in ${path}, ${describeDuplicate(duplicate)}`);
    if (isRun) {
      elsewhere.push(...duplicates);
      warnings.push(...found.warnings.map((warning) => `in ${path}, ${warning}`));
    } else {
      warnings.push(
        ...duplicates.map((each) => `${each}; Debian's cron ignores a file of that name, and cronie runs it`),
      );
    }
  }
  return { own: own.duplicates, elsewhere, warnings };
}

function findDuplicatesInTable(lines: string[], settings: Settings, now: number) {
  const { jobs, env } = settings;
  const targets = jobs.map((job) => ({
    job,
    url: urlOf({ ...job, ...fillRequest(job, (name) => env.secrets.get(name)) }, env.baseUrl),
    jobRequest: comparableJob(job, settings),
  }));
  const conversion = readCalls(lines.join('\n').replaceAll('\r', ' '));
  const duplicates: DuplicateLine[] = [];
  const warnings: string[] = [];
  for (const entry of readEntries(lines).entries.filter(({ state }) => state === 'live')) {
    const { line, schedule } = entry;
    const { same, alike } = targetsOf(entry, conversion, targets);
    if (same.length > 0) {
      const { obstacle, warning } = evaluateReplacement(line, conversion, same, now);
      if (warning) warnings.push(warning);
      duplicates.push({ line, schedule, jobs: same.map(({ job }) => job.name), obstacle });
    } else if (alike) {
      const { name, enabled } = alike.job;
      warnings.push(
        enabled
          ? `line ${line} calls the path of ${name} at another address; if that is the same API, the job runs twice, so remove the line`
          : `line ${line} calls ${name}, which is disabled in the manifest; cron goes on calling it`,
      );
    } else if (conversion.calls.some((call) => call.line === line) || conversion.leftBehind.includes(line)) {
      warnings.push(`line ${line} may call this host, and no job replaces it; cron goes on running the line`);
    }
  }
  return { duplicates, warnings };
}

/** What `install` says of the lines that it leaves live. */
export function warningsOf({ elsewhere, warnings }: Duplicates): string[] {
  return [
    ...elsewhere.map((each) => `${each}, which will run twice until you remove that line`),
    ...warnings,
  ];
}

/** Throws if the user's crontab has duplicates. `fix` is a sentence that says what to do about them. */
export function refuseDuplicates(duplicates: DuplicateLine[], fix: string): void {
  if (duplicates.length === 0) return;
  const lines = duplicates.map(describeDuplicate).join('; ');
  throw new InputError(
    `Nothing was installed: these jobs would run twice, since the crontab still calls them: ${lines}. ${fix}`,
  );
}

export function describeDuplicate({ line, jobs }: DuplicateLine): string {
  return `line ${line} calls ${jobs.join(', ')}`;
}

/** `same` has the enabled jobs whose path the line calls at their own address. `alike` is any job whose path it calls. */
function targetsOf(entry: Entry, conversion: Conversion, targets: Target[]) {
  const calls = conversion.calls.filter(({ line }) => line === entry.line);
  const converted = calls.map((call) => {
    const lineRequest = comparableCall(call, conversion);
    return {
      lineRequest,
      service: lineRequest.service,
      path: fillRequest(call, (name) => conversion.secrets.get(name)).path,
    };
  });
  const addresses: (CalledAddress & { lineRequest?: Comparable })[] =
    calls.length > 0 ? converted : addressesIn(entry);
  const matches = targets.map((target) => {
    const { job, url, jobRequest } = target;
    // A secret that the line reads from elsewhere can be matched only by its place.
    const called = addresses.filter(
      ({ path, lineRequest }) =>
        isCallOf(url, path) ||
        (lineRequest &&
          hasSame('path', lineRequest, jobRequest) &&
          hasSame('query', lineRequest, jobRequest)),
    );
    const isHere = called.some(({ service = jobRequest.service }) => service === jobRequest.service);
    return { target, isCalled: called.length > 0, isSame: isHere && job.enabled };
  });
  return {
    same: matches.filter(({ isSame }) => isSame).map(({ target }) => target),
    alike: matches.find(({ isCalled }) => isCalled)?.target,
  };
}

/** The line may add parameters, such as a token. */
function isCallOf(job: URL, path: string): boolean {
  const plain = (text: string) => decodeLeniently(text).replace(/\/+$/, '');
  const [, pathname = '', search] = /^([^?]*)(.*)$/s.exec(path) ?? [];
  const query = new URLSearchParams(search);
  return (
    plain(pathname) === plain(job.pathname) &&
    [...job.searchParams].every(([key, value]) => query.getAll(key).includes(value))
  );
}
