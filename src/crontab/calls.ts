/** The calls of a crontab, as jobs would make them. */
import { parseBaseUrl } from '../config/urls.ts';
import { InputError, inField } from '../errors/expected.ts';
import { lintSchedule } from '../schedule/lint.ts';
import { parseSchedule, type Schedule } from '../schedule/schedule.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import type { Request } from './clients.ts';
import { type Entry, readEntries } from './entries.ts';
import { UNKNOWN } from './shell.ts';
import { findRequests, SECRET_NAME } from './unwrap.ts';

export interface Call {
  line: number;
  enabled: boolean;
  schedule: Schedule;
  origin: string;
  path: string;
  method: 'GET' | 'POST';
  body: unknown;
  timeout: number | undefined;
}

/** A line is named by its number and never quoted, since it may hold a secret. */
interface Remark {
  line: number;
  message: string;
}

export interface Conversion {
  calls: Call[];
  unconverted: Remark[];
  /** What will be different about a line that was converted. */
  notes: Remark[];
  /** What is legal in a schedule but rarely meant. */
  lint: Remark[];
}

const MAX_LINES = 20_000;

export function readCalls(text: string): Conversion {
  const lines = text.split(/\r\n?|\n/);
  if (lines.length > MAX_LINES) throw new InputError(`expected a crontab of at most ${MAX_LINES} lines`);
  const { entries, strange } = readEntries(lines);
  const calls: Call[] = [];
  const unconverted = strange.map((line) => ({ line, message: 'it is not a crontab entry' }));
  const notes: Remark[] = [];

  const zoneLine = lines.findIndex((line) => /^\s*CRON_TZ\s*=/.test(line)) + 1;
  if (zoneLine > 0)
    notes.push({
      line: zoneLine,
      message: 'Debian cron ignores CRON_TZ; if yours obeys it, pass --timezone',
    });

  for (const entry of entries) {
    const { line, state, command } = entry;
    // Our own line, and comments that are only prose.
    if (/ --manifest .* --quiet /.test(command) || (state === 'commented' && !/curl|wget|\$/i.test(command)))
      continue;
    try {
      const requests = findRequests(entry);
      if (requests.some(({ urls }) => urls.length === 0)) throw new InputError('it has no URL');
      calls.push(...requests.flatMap((request) => request.urls.map((url) => callOf(entry, request, url))));
      const dropped = new Set(requests.flatMap((request) => request.dropped));
      if (dropped.size > 0) notes.push({ line, message: `the job does without ${[...dropped].join(', ')}` });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      unconverted.push({ line, message: error.message });
    }
  }
  const lint = calls.flatMap(({ line, path, schedule }) =>
    lintSchedule(schedule).map((warning) => ({ line, message: `${path.split('?')[0]}: ${warning}` })),
  );
  return { calls, unconverted: unconverted.sort((a, b) => a.line - b.line), notes, lint };
}

function callOf({ line, state, schedule }: Entry, request: Request, address: string): Call {
  const method = request.method?.toUpperCase() ?? (request.body === undefined ? 'GET' : 'POST');
  if (method !== 'GET' && method !== 'POST') throw new InputError('its method is neither GET nor POST');
  if (method === 'GET' && request.body) throw new InputError('it sends a body with GET');
  return {
    line,
    enabled: state !== 'commented',
    schedule: inField('its schedule', () => parseSchedule(schedule)),
    ...targetOf(address, request),
    method,
    body: request.body ? parseBody(request.body) : undefined,
    timeout: parseSeconds(request.seconds),
  };
}

function targetOf(address: string, { dropped }: Request): Pick<Call, 'origin' | 'path'> {
  const [base = '', ...query] = address.replace(/#.*/s, '').split(/[?&]/);
  const kept = query.filter((parameter) => {
    const [name = ''] = parameter.split('=');
    if (SECRET_NAME.test(name))
      dropped.push(parameter.includes('=') ? `the parameter ${name}` : 'a parameter');
    return !SECRET_NAME.test(name) && parameter !== '';
  });
  const bare = base.replace(/^(\w+:\/\/)?[^/]*@/, '$1');
  if (bare !== base) dropped.push('its credentials');

  const typed =
    (bare.includes('://') ? bare : `http://${bare}`) + (kept.length > 0 ? `?${kept.join('&')}` : '');
  if (typed.includes(UNKNOWN))
    throw new InputError('its URL holds a secret, a command, or a variable that is not set here');
  if (!URL.canParse(typed)) throw new InputError('its URL is not valid');
  const { origin, pathname, search } = new URL(typed);
  if (pathname.startsWith('//') || search.includes('\\') || (pathname + search).length > 4000) {
    throw new InputError('its path is one that a job cannot have');
  }
  return { origin: inField('its URL', () => parseBaseUrl(origin)), path: pathname + search };
}

function parseBody(text: string): unknown {
  let hasSecret = text.includes(UNKNOWN);
  let body: unknown;
  try {
    body = JSON.parse(text, (key, value) => {
      hasSecret ||= SECRET_NAME.test(key);
      return value;
    });
  } catch {
    throw new InputError('its body is not JSON');
  }
  if (hasSecret) throw new InputError('its body holds a secret, or a value that is not known here');
  return body;
}

function parseSeconds(text = ''): number | undefined {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text) ?? [];
  const size = { m: MINUTE, h: HOUR, d: DAY }[unit] ?? SECOND;
  // Zero means no limit to these programs.
  return Math.min(Math.ceil(Number(count) * size), 24 * DAY) || undefined;
}
