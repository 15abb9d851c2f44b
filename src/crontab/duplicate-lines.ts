import { unescape as decodeLeniently } from 'node:querystring';
import { urlOf } from '../config/manifest.ts';
import type { Settings } from '../config/settings.ts';
import { readEntries } from './entries.ts';

/** A live line that calls what a job calls. Its text is not kept, since it may hold a token. */
export interface DuplicateLine {
  line: number;
  schedule: string;
  jobs: string[];
  /** Whether it also calls a path that is no job's. */
  callsOthers: boolean;
}

/** A path after anything that can stand for a host: a scheme, a port, a loopback name or a variable. */
const ADDRESS =
  /(?:https?:\/\/[^\s/]+|:\d+|localhost|127\.0\.0\.1|\$\{?\w+\}?)(\/[^\s?#;&|<>)]*)(?:\?([^\s#;|<>)]*))?/g;

/** Looser than `import`, since a line that cannot be converted fires all the same. */
export function findDuplicateLines(lines: string[], { jobs, env }: Settings): DuplicateLine[] {
  const targets = jobs.map((job) => ({ name: job.name, url: urlOf(job, env.baseUrl) }));
  return readEntries(lines).entries.flatMap(({ line, state, schedule, command, variables }) => {
    if (state !== 'live') return [];
    const text = command
      .replace(/\$\{?(\w+)\}?/g, (reference, name) => variables.get(name) ?? reference)
      .replace(/\s#.*$|[<>]\s*\S+|["'\\]/g, '');
    const called = [...text.matchAll(ADDRESS)].map(([address, path = '', query]) => ({
      isUrl: !address.startsWith('$'),
      names: targets
        .filter(({ url }) => isCallOf(url, path, new URLSearchParams(query)))
        .map(({ name }) => name),
    }));
    const names = [...new Set(called.flatMap(({ names }) => names))];
    const callsOthers = called.some(({ isUrl, names }) => isUrl && names.length === 0);
    return names.length > 0 ? [{ line, schedule, jobs: names, callsOthers }] : [];
  });
}

export function describeDuplicate({ line, jobs }: DuplicateLine): string {
  return `line ${line} calls ${jobs.join(', ')}`;
}

/** The line may add parameters, such as a token. */
function isCallOf(job: URL, path: string, query: URLSearchParams): boolean {
  const plain = (text: string) => decodeLeniently(text).replace(/\/+$/, '');
  return (
    plain(path) === plain(job.pathname) &&
    [...job.searchParams].every(([key, value]) => query.getAll(key).includes(value))
  );
}
