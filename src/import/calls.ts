/** The calls of a crontab, as jobs would make them. A job sends what its line sent, or a remark says how it differs. */

import { InputError } from '../errors/expected.ts';
import { mayCallLoopback } from '../install/crontab/addresses.ts';
import { DEFAULT_TIMEOUT } from '../manifest/manifest.ts';
import { namesInRequest } from '../manifest/placeholders.ts';
import { type JobRequest, TOKEN_HEADER } from '../manifest/request.ts';
import { lintSchedule } from '../schedule/lint.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { formatDuration, SECOND } from '../time/duration.ts';
import type { Say } from './client.ts';
import { type Entry, readEntries } from './entries.ts';
import { convertRequest } from './request.ts';
import { SecretFinder } from './secrets.ts';
import { atSeconds, countTimeFields, scheduleOf } from './timing.ts';
import { findRequests } from './unwrap.ts';

export interface Call extends JobRequest {
  line: number;
  enabled: boolean;
  /** The line's own, and the second of its minutes at which the call is made. */
  schedule: Schedule;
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
  /** By name. One that the crontab reads from elsewhere has no value. */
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
  const { entries, strange } = readEntries(lines);
  const finder = new SecretFinder();
  const conversion: Conversion = {
    calls: [],
    secrets: new Map(),
    tokens: new Set(),
    unconverted: strange.map((line) => ({ line, message: whyStrange(lines, line) })),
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
  for (const { entry, requests, differences, say } of drafts) {
    const calls = attempt(entry, () =>
      requests.map(({ call, request }) => ({ ...call, ...finder.conceal(request, say) })),
    );
    conversion.calls.push(...calls);
    for (const { path, schedule } of calls) {
      for (const warning of lintSchedule(schedule)) say(`${path.split('?')[0]}: ${warning}`);
    }
    if (calls.length > 0)
      conversion.warnings.push(...[...differences].map((message) => ({ line: entry.line, message })));
  }
  // A line that was refused half way has left names behind.
  const used = new Set(conversion.calls.flatMap(namesInRequest));
  conversion.secrets = new Map([...finder.secrets].filter(([name]) => used.has(name)));
  conversion.unconverted.sort((a, b) => a.line - b.line);
  return conversion;
}

/** Not our own line, nor a comment that is only prose. */
function isWork({ state, schedule, command }: Entry): boolean {
  if (/ --manifest .* --quiet /.test(command)) return false;
  return state !== 'commented' || (/curl|wget|\$/i.test(command) && countTimeFields(schedule) === 5);
}

/** A line's calls, with their secrets still in them. */
function draftOf(entry: Entry) {
  const differences = new Set<string>();
  const say: Say = (difference) => void differences.add(difference);
  const schedule = scheduleOf(entry);
  if (/(?<!\\)\\$/.test(entry.command)) throw new InputError(NO_CONTINUATION);
  const requests = findRequests(entry, say).map((found) => {
    const { request, origin, lostHeaders } = convertRequest(found, say);
    const keepsDelay = atSeconds(schedule, [found.delay / SECOND]) !== undefined;
    if (!keepsDelay) say('it sleeps before the call, and the job does not');
    if (found.timeLimit === undefined) {
      say(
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
  return { entry, requests, differences, say };
}

const NO_CONTINUATION = 'cron does not continue a line that ends in a backslash; join the lines';

function whyStrange(lines: string[], line: number): string {
  const [before = '', text = ''] = [lines[line - 2], lines[line - 1]];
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
