/** Whether a job sends what a line does. Secrets are compared by value where both have one, and never shown. */
import { unescape as decodeLeniently } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import { serviceOf } from '../install/crontab/addresses.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import { fillRequest, namesIn } from '../manifest/placeholders.ts';
import type { JobRequest } from '../manifest/request.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Call, Conversion } from './calls.ts';

/** A part of a request, such as its path or one header. */
interface Part {
  /** As the API reads it. Undefined if a secret in it has no value. */
  filled: unknown;
  /** With each secret replaced by a mark. */
  blanked: unknown;
}

export interface Comparable {
  /** Undefined for a job whose base URL is not known here. */
  service: string | undefined;
  /** By the name that a message gives each. */
  parts: Map<string, Part>;
}

const BODY_READERS = { text: String, form: readForm, json: readJson };

type Secrets = ReadonlyMap<string, string | undefined>;

export function comparableJob(job: Job, { env, secrets }: Settings): Comparable {
  const base = job.baseUrl ?? env.baseUrl;
  const prefix = urlOf({ ...job, path: '' }, base).pathname.replace(/\/$/, '');
  const values = new Map(secrets.map((name) => [name, env.secrets.get(name)]));
  return { service: base && serviceOf(base), parts: partsOf({ ...job, path: prefix + job.path }, values) };
}

export function comparableCall(call: Call, { secrets }: Conversion): Comparable {
  const parts = partsOf(call, secrets);
  if (call.headers.accept === '*/*') parts.delete('header accept');
  for (const name of call.lostHeaders) parts.set(`header ${name}`, { filled: Symbol(), blanked: Symbol() });
  return { service: serviceOf(call.origin), parts };
}

export function hasSame(part: 'path' | 'query', call: Comparable, job: Comparable): boolean {
  return isSame(call.parts.get(part), job.parts.get(part));
}

/** The parts of the line's request that the job would not send. A job may add headers. */
export function differencesOf(call: Comparable, job: Comparable): string[] {
  const parts = [...call.parts].filter(([name, part]) => !isSame(part, job.parts.get(name)));
  const isElsewhere = job.service !== undefined && job.service !== call.service;
  return [...(isElsewhere ? ['address'] : []), ...parts.map(([name]) => name)];
}

function isSame(a: Part | undefined, b: Part | undefined): boolean {
  const form = a?.filled === undefined || b?.filled === undefined ? 'blanked' : 'filled';
  return a?.[form] === b?.[form] || isDeepStrictEqual(a?.[form], b?.[form]);
}

function partsOf(request: JobRequest, secrets: Secrets): Map<string, Part> {
  const filled = readParts(fillRequest(request, (name) => secrets.get(name)));
  const blanked = readParts(fillRequest(request, (name) => (secrets.has(name) ? '[secret]' : undefined)));
  const hasUnfilledSecret = (part: unknown) =>
    namesIn(JSON.stringify(part)).some((name) => secrets.has(name));
  return new Map(
    Object.entries(filled).map(([name, part]) => [
      name,
      { filled: hasUnfilledSecret(part) ? undefined : part, blanked: blanked[name] },
    ]),
  );
}

function readParts({ method, path, headers, body = '', bodyFormat }: JobRequest): Record<string, unknown> {
  const url = new URL(`http://localhost${path}`);
  return {
    method,
    path: decodeLeniently(url.pathname),
    query: readForm(url.search),
    ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [`header ${name}`, value])),
    body: BODY_READERS[bodyFormat](body),
  };
}

function readForm(text: string): string[][] {
  const form = new URLSearchParams(text);
  form.sort();
  return [...form];
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
