/** The calls of a crontab, as jobs would make them. A job sends what its line sent, or a remark says how it differs. */

import { InputError } from '../errors/expected.ts';
import { mayCallLoopback } from '../install/crontab/addresses.ts';
import { DEFAULT_TIMEOUT } from '../manifest/manifest.ts';
import { namesInRequest } from '../manifest/placeholders.ts';
import { type JobRequest, TOKEN_HEADER } from '../manifest/request.ts';
import { lintSchedule } from '../schedule/lint.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { formatDuration, SECOND } from '../time/duration.ts';
import type { Warn } from './client.ts';
import { type Entry, readEntries } from './entries.ts';
import { convertRequest } from './request.ts';
import { SecretFinder } from './secrets.ts';
import { atSeconds, countTimeFields, scheduleOf } from './timing.ts';
import { findRequests } from './unwrap.ts';

export interface Call extends JobRequest {
  line: number;
  enabled: boolean;
  schedule: Schedule;
  /** The second of the minute at which the call is made, after any `sleep`. */
  second: number;
  origin: string;
  timeout: number | undefined;
  lostHeaders: string[];
}

/** A line is named by its number and never quoted, since it may hold a secret. */
export interface Remark {
  line: number;
  message: string;
}

export interface Conversion {
  calls: Call[];
  /** By name. A secret that the crontab reads from elsewhere has no value. */
  secrets: Map<string, string | undefined>;
  /** What the lines send in a token's header. */
  tokens: Set<string>;
  unconverted: Remark[];
  /** The unconverted lines that may call this host, and so may be work that no job does. */
  leftBehind: number[];
  /** What will be different about a line that was converted, or is legal in its schedule but rarely meant. */
  warnings: Remark[];
}

const MAX_LINES = 20_000;

export function readCalls(text: string): Conversion {
  const lines = text.split(/\r\n?|\n/);
  if (lines.length > MAX_LINES) throw new InputError(`expected a crontab of at most ${MAX_LINES} lines`);
  const { entries, unreadable } = readEntries(lines);
  const finder = new SecretFinder();
  const conversion: Conversion = {
    calls: [],
    secrets: new Map(),
    tokens: new Set(),
    unconverted: unreadable.map((line) => ({ line, message: whyUnreadable(lines, line) })),
    leftBehind: [],
    warnings: remarksOnZone(lines),
  };
  const attempt = <T>(entry: Entry, convert: () => T[]): T[] => {
    try {
      return convert();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      conversion.unconverted.push({ line: entry.line, message: error.message });
      if (entry.state !== 'commented' && mayCallLoopback(entry)) conversion.leftBehind.push(entry.line);
      return [];
    }
  };

  const drafts = entries.filter(isWork).flatMap((entry) => attempt(entry, () => [draftOf(entry)]));
  for (const { request, variables, headers } of drafts.flatMap((draft) => draft.requests)) {
    const tokens = [...headers].flatMap(([name, value]) => (TOKEN_HEADER.test(name) && value) || []);
    for (const token of tokens) conversion.tokens.add(token);
    finder.learn(request, new Map([...tokens.map((token) => ['TOKEN', token] as const), ...variables]));
  }
  for (const { entry, requests, differences, warn } of drafts) {
    const calls = attempt(entry, () =>
      requests.map(({ call, request }) => ({ ...call, ...finder.conceal(request, warn) })),
    );
    conversion.calls.push(...calls);
    for (const { path, schedule } of calls) {
      for (const warning of lintSchedule(schedule)) warn(`${path.split('?')[0]}: ${warning}`);
    }
    if (calls.length > 0)
      conversion.warnings.push(...[...differences].map((message) => ({ line: entry.line, message })));
  }
  // A line that was refused half way may have named secrets that no call uses.
  const used = new Set(conversion.calls.flatMap(namesInRequest));
  conversion.secrets = new Map([...finder.secrets].filter(([name]) => used.has(name)));
  conversion.unconverted.sort((a, b) => a.line - b.line);
  return conversion;
}

/** False for dispatch's own line, and for a comment that is only prose. */
function isWork({ state, schedule, command }: Entry): boolean {
  if (/ --manifest .* --quiet /.test(command)) return false;
  return state !== 'commented' || (/curl|wget|\$/i.test(command) && countTimeFields(schedule) === 5);
}

/** A line's calls, with their secrets still in them. */
function draftOf(entry: Entry) {
  const differences = new Set<string>();
  const warn: Warn = (difference) => void differences.add(difference);
  const schedule = scheduleOf(entry);
  if (/(?<!\\)\\$/.test(entry.command)) throw new InputError(NO_CONTINUATION);
  const requests = findRequests(entry, warn).map((found) => {
    const { request, origin, lostHeaders } = convertRequest(found, warn);
    const keepsDelay = atSeconds(schedule, [found.delay / SECOND]) !== undefined;
    if (!keepsDelay) warn('it sleeps before the call, and the job does not');
    if (found.timeLimit === undefined) {
      warn(
        `no time limit was found in it, and the job has ${formatDuration(DEFAULT_TIMEOUT)}; set \`timeout\` if it needs longer`,
      );
    }
    const call = {
      line: entry.line,
      enabled: entry.state !== 'commented',
      schedule,
      second: keepsDelay ? found.delay / SECOND : 0,
      origin,
      timeout: found.timeLimit,
      lostHeaders,
    };
    return { ...found, call, request };
  });
  return { entry, requests, differences, warn };
}

const NO_CONTINUATION = 'cron does not continue a line that ends in a backslash; join the lines';

function whyUnreadable(lines: string[], line: number): string {
  const before = lines[line - 2] ?? '';
  const text = lines[line - 1] ?? '';
  if ([before, text].some((each) => each.trimEnd().endsWith('\\'))) return NO_CONTINUATION;
  const count = countTimeFields(text.trim().replace(/\s+/g, ' '));
  return count > 0 && count < 5
    ? `it has ${count} time fields, and cron needs 5`
    : 'it is not a crontab entry';
}

function remarksOnZone(lines: string[]): Remark[] {
  const line = lines.findIndex((text) => /^\s*CRON_TZ\s*=/.test(text)) + 1;
  return line > 0
    ? [{ line, message: 'Debian cron ignores CRON_TZ; if yours obeys it, pass --timezone' }]
    : [];
}
