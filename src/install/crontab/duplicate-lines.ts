/** The live lines of a crontab that bear on a manifest's jobs. Their text is not kept, since it may hold a token. */
import { unescape as decodeLeniently } from 'node:querystring';
import { type Conversion, readCalls } from '../../import/calls.ts';
import { type Comparable, comparableCall, comparableJob, hasSame } from '../../import/compare.ts';
import { type Entry, readEntries } from '../../import/entries.ts';
import { type Job, urlOf } from '../../manifest/manifest.ts';
import { fillRequest } from '../../manifest/placeholders.ts';
import type { Settings } from '../../manifest/settings.ts';
import { type Address, addressesIn } from './addresses.ts';
import { judgeReplacement } from './replacement.ts';
import { readSystemTables } from './system.ts';
import type { Line } from './table.ts';

/** A line that calls what an enabled job calls. */
export interface DuplicateLine {
  line: number;
  schedule: string;
  jobs: string[];
  /** Why the jobs do not fully stand in for it, if they do not. */
  obstacle: string | undefined;
}

interface Survey {
  duplicates: DuplicateLine[];
  /** Lines that stay live and that someone should look at, and replaced lines whose times will change. */
  warnings: string[];
}

interface Target {
  job: Job;
  url: URL;
  sends: Comparable;
}

/** The duplicates in the user's own crontab, those `elsewhere` in words, and what else to warn of. */
export function surveyHost(crontab: Line[], settings: Settings, now: number) {
  const own = surveyLines(
    crontab.map(({ text }) => text),
    settings,
    now,
  );
  const warnings = own.warnings.map((warning) => `in the crontab, ${warning}`);
  const elsewhere: string[] = [];
  for (const { path, lines, isRun } of readSystemTables()) {
    const survey = surveyLines(lines, settings, now);
    const duplicates = survey.duplicates.map((duplicate) => `in ${path}, ${describeDuplicate(duplicate)}`);
    if (isRun) {
      elsewhere.push(...duplicates);
      warnings.push(...survey.warnings.map((warning) => `in ${path}, ${warning}`));
    } else {
      warnings.push(
        ...duplicates.map((each) => `${each}; Debian's cron ignores a file of that name, and cronie runs it`),
      );
    }
  }
  return { own: own.duplicates, elsewhere, warnings };
}

function surveyLines(lines: string[], settings: Settings, now: number): Survey {
  const { jobs, env } = settings;
  const targets = jobs.map((job) => ({
    job,
    url: urlOf({ ...job, ...fillRequest(job, (name) => env.secrets.get(name)) }, env.baseUrl),
    sends: comparableJob(job, settings),
  }));
  const conversion = readCalls(lines.join('\n').replaceAll('\r', ' '));
  const survey: Survey = { duplicates: [], warnings: [] };
  for (const entry of readEntries(lines).entries.filter(({ state }) => state === 'live')) {
    const { line, schedule } = entry;
    const { same, alike } = targetsOf(entry, conversion, targets);
    if (same.length > 0) {
      const { obstacle, warning } = judgeReplacement(line, conversion, same, now);
      if (warning) survey.warnings.push(warning);
      survey.duplicates.push({ line, schedule, jobs: same.map(({ job }) => job.name), obstacle });
    } else if (alike) {
      const { name, enabled } = alike.job;
      survey.warnings.push(
        enabled
          ? `line ${line} calls the path of ${name} at another address; if that is the same API, it runs twice`
          : `line ${line} calls ${name}, which is disabled in the manifest`,
      );
    } else if (conversion.calls.some((call) => call.line === line) || conversion.leftBehind.includes(line)) {
      survey.warnings.push(`line ${line} may call this host, and no job stands in for it`);
    }
  }
  return survey;
}

export function describeDuplicate({ line, jobs }: DuplicateLine): string {
  return `line ${line} calls ${jobs.join(', ')}`;
}

/** The enabled jobs whose path the line calls at their own address, and any other job whose path it calls. */
function targetsOf(entry: Entry, conversion: Conversion, targets: Target[]) {
  const calls = conversion.calls.filter(({ line }) => line === entry.line);
  const converted = calls.map((call) => {
    const sent = comparableCall(call, conversion);
    return {
      sent,
      service: sent.service,
      path: fillRequest(call, (name) => conversion.secrets.get(name)).path,
    };
  });
  const addresses: (Address & { sent?: Comparable })[] = calls.length > 0 ? converted : addressesIn(entry);
  const matches = targets.map((target) => {
    const { job, url, sends } = target;
    // A secret that the line reads from elsewhere can be matched only by its place.
    const called = addresses.filter(
      ({ path, sent }) =>
        isCallOf(url, path) || (sent && hasSame('path', sent, sends) && hasSame('query', sent, sends)),
    );
    const isHere = called.some(({ service = sends.service }) => service === sends.service);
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
