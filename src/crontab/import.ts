import { unescape as decodeLeniently } from 'node:querystring';
import { Document, Scalar } from 'yaml';
import type { Environment } from '../config/env.ts';
import { SECOND } from '../time/duration.ts';
import type { Call } from './calls.ts';

/** A manifest that does what the calls did: on every day, in the zone that cron used. */
export function manifestOf(calls: Call[], environment: Environment, timezone: string): string {
  const origins = new Set(calls.map(({ origin }) => origin));
  const shared = origins.size === 1 ? calls[0]?.origin : undefined;
  const taken = new Set<string>();
  const jobs = calls.map(({ path, schedule, origin, method, body, timeout, enabled }) => ({
    name: nameFor(path, taken),
    schedule: Object.assign(new Scalar(schedule.text), { type: Scalar.QUOTE_DOUBLE }),
    path,
    base_url: shared ? undefined : origin,
    method: method === 'GET' ? undefined : method,
    body,
    timeout: timeout && (timeout % SECOND === 0 ? `${timeout / SECOND}s` : `${timeout}ms`),
    enabled: enabled ? undefined : false,
  }));
  const defaults = { base_url: shared, schedule_policy: { mode: 'always' } };
  const document = new Document(
    { version: 1, environment, timezone, defaults, jobs },
    { aliasDuplicateObjects: false },
  );
  return document.toString({ lineWidth: 0 });
}

/** The last part of the path, with a number if that is taken. */
function nameFor(path: string, taken: Set<string>): string {
  const last = path.split('?')[0]?.split('/').findLast(Boolean) ?? 'root';
  const stem = decodeLeniently(last)
    .normalize()
    .slice(0, 100)
    .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, '-');
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  taken.add(name);
  return name;
}
