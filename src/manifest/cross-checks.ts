/** Rules that span several keys. They read the raw data, so they are reported along with the schema's errors. */
import { parseBlackout } from '../calendar/blackout.ts';
import { messageOf } from '../errors/cause.ts';
import { quote } from '../errors/quote.ts';
import { DEFAULT_ZONE, isZone } from '../time/offsets.ts';
import { takesBody } from './request.ts';
import { blackoutSchema, MAX_JOBS, MAX_LANES } from './schema.ts';
import type { Issue, Path } from './values.ts';

type Raw = Record<string, unknown>;

export function* crossCheck(data: unknown): Generator<Issue> {
  const root = asMap(data);
  const defaults = asMap(root.defaults);
  const jobs = asList(root.jobs).map(asMap);
  const zone = zoneOf(root, DEFAULT_ZONE);
  const defaultZone = zoneOf(asMap(defaults.schedule_policy), zone);

  if (jobs.length > MAX_JOBS) {
    yield { path: ['jobs'], message: `expected at most ${MAX_JOBS} jobs, found ${jobs.length}` };
  }
  const lanes = new Set(jobs.map((job) => job.lane ?? defaults.lane ?? 'main'));
  if (lanes.size > MAX_LANES) {
    yield { path: ['jobs'], message: `expected at most ${MAX_LANES} lanes, found ${lanes.size}` };
  }
  if (root.fence && lanes.size > 1) {
    yield { path: ['fence'], message: `expected one lane, since the fence is one lock, found ${lanes.size}` };
  }

  yield* checkGuarded(root, defaults, ['defaults']);
  // A default body is for the jobs whose method takes one.
  yield* checkBody(defaults, ['defaults'], 'POST');
  yield* checkBlackouts(root, [], zone);
  yield* checkBlackouts(asMap(defaults.schedule_policy), ['defaults', 'schedule_policy'], defaultZone);

  yield* checkIdentities(jobs);
  for (const [index, job] of jobs.entries()) {
    yield* checkGuarded(root, job, ['jobs', index]);
    yield* checkBody(job, ['jobs', index], job.method ?? defaults.method ?? 'GET');
    const policy = asMap(job.schedule_policy);
    yield* checkBlackouts(policy, ['jobs', index, 'schedule_policy'], zoneOf(policy, defaultZone));
  }
}

function* checkIdentities(jobs: Raw[]): Generator<Issue> {
  const names = new Set<string>();
  const ids = new Map<string, string>();
  for (const [index, job] of jobs.entries()) {
    if (typeof job.name !== 'string') continue;
    const name = job.name.normalize();
    const id = typeof job.id === 'string' ? job.id.normalize() : name;
    if (names.has(name)) {
      yield {
        path: ['jobs', index, 'name'],
        message: `expected a unique name, found ${quote(job.name)} again`,
      };
    } else if (ids.has(id)) {
      const message = `expected an id of its own, found ${quote(id)}, which is also that of ${ids.get(id)}`;
      yield { path: ['jobs', index, job.id == null ? 'name' : 'id'], message };
    }
    names.add(name);
    ids.set(id, name);
  }
}

function* checkBody(section: Raw, path: Path, method: unknown): Generator<Issue> {
  const [key, second] = ['body', 'body_text'].filter((each) => section[each] != null);
  if (second) yield { path: [...path, second], message: 'expected `body` or `body_text`, found both' };
  if (key && !takesBody(method)) {
    const message = `expected \`method: POST\`, PUT, PATCH or DELETE with a body, found ${method}`;
    yield { path: [...path, key], message };
  }
}

function* checkGuarded({ guard }: Raw, { guarded }: Raw, path: Path): Generator<Issue> {
  const message = 'expected `guard: { path: /_dispatch }` at the top of the manifest, found none';
  if (guarded === true && !guard) yield { path: [...path, 'guarded'], message };
}

function* checkBlackouts(section: Raw, path: Path, zone: string): Generator<Issue> {
  for (const [index, range] of asList(section.blackout_ranges).entries()) {
    const typed = blackoutSchema.safeParse(range).data;
    try {
      if (typed) parseBlackout(typed, zone);
    } catch (error) {
      yield { path: [...path, 'blackout_ranges', index, 'end'], message: messageOf(error) };
    }
  }
}

/** The `timezone` of a map, unless it is absent or wrong. */
export function zoneOf({ timezone }: Raw, fallback: string): string {
  return typeof timezone === 'string' && isZone(timezone) ? timezone : fallback;
}

function asMap(value: unknown): Raw {
  return typeof value === 'object' && value !== null ? (value as Raw) : {};
}

function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
