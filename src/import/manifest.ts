import { unescape as decodeLeniently } from 'node:querystring';
import { Document, isScalar, Scalar, visit } from 'yaml';
import { ENVIRONMENTS, type Environment } from '../env/env.ts';
import { escapeControls } from '../errors/quote.ts';
import { namesIn } from '../manifest/placeholders.ts';
import { JSON_TYPE } from '../manifest/request.ts';
import { SECOND } from '../time/duration.ts';
import type { Call, Conversion } from './calls.ts';
import { mergeTwins } from './twins.ts';

/** A manifest that does what the calls did: on every day, in the zone that cron used. */
export function manifestOf(
  { calls, secrets }: Conversion,
  environment: Environment,
  timezone: string,
): string {
  const sharedOrigin = new Set(calls.map(({ origin }) => origin)).size === 1 ? calls[0]?.origin : undefined;
  // curl and wget send this by default, and some frameworks answer differently without it.
  const sharedAccept = calls.every(({ headers }) => 'accept' in headers) ? '*/*' : undefined;
  const taken = new Set<string>();
  const jobs = mergeTwins(calls).map((call) => {
    const { path, schedule, origin, method, timeout, enabled } = call;
    const body = jsonBodyOf(call);
    const implied: Record<string, string | undefined> = {
      accept: sharedAccept,
      'content-type': body && JSON_TYPE,
    };
    const headers = Object.entries(call.headers)
      .filter(([name, value]) => value !== implied[name])
      .map(([name, value]) => [name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()), value]);
    return {
      name: nameFor(path, taken),
      schedule: Object.assign(new Scalar(schedule.text), { type: Scalar.QUOTE_DOUBLE }),
      path,
      base_url: sharedOrigin ? undefined : origin,
      method: method === 'GET' ? undefined : method,
      headers: headers.length > 0 ? Object.fromEntries(headers) : undefined,
      body,
      body_text: body ? undefined : call.body,
      timeout: timeout && (timeout % SECOND === 0 ? `${timeout / SECOND}s` : `${timeout}ms`),
      enabled: enabled ? undefined : false,
    };
  });
  const defaults = {
    base_url: sharedOrigin && new Scalar(sharedOrigin),
    headers: sharedAccept && { Accept: sharedAccept },
    // A line took any reply, and a job without `expect` would refuse a web page.
    expect: new Document().createNode({ status: [200, 201, 202, 204] }, { flow: true }),
    schedule_policy: { mode: 'always' },
  };
  const names = secrets.size > 0 ? [...secrets.keys()] : undefined;
  const document = new Document(
    { version: 1, environment, timezone, secrets: names, defaults, jobs },
    { aliasDuplicateObjects: false },
  );
  if (isScalar(defaults.base_url))
    defaults.base_url.comment = ` used in place of ${ENVIRONMENTS[environment].prefix}BASE_URL`;
  visit(document, {
    // The CLI prints a control character as \uXXXX, which YAML reads back only between double quotes.
    Scalar(_, node) {
      if (escapeControls(String(node.value)) !== String(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** The body as data, if `body` would send the very same bytes. */
function jsonBodyOf({ body = '', headers }: Call): object | undefined {
  if (headers['content-type'] !== JSON_TYPE) return undefined;
  try {
    const data = JSON.parse(body);
    return data instanceof Object && JSON.stringify(data) === body ? data : undefined;
  } catch {
    return undefined;
  }
}

/** The last part of the path that is no secret, with a number if that is taken. */
function nameFor(path: string, taken: Set<string>): string {
  const parts = path.split('?')[0]?.split('/') ?? [];
  const stem = decodeLeniently(parts.findLast((part) => part && namesIn(part).length === 0) ?? 'root')
    .normalize()
    .slice(0, 100)
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, '-');
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  taken.add(name);
  return name;
}
