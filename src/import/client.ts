/** What reading `curl` and `wget` has in common. No message shows a value, since it may be a secret. */
import { unescape as decodeLeniently } from 'node:querystring';
import { InputError } from '../errors/expected.ts';
import { HEADER_NAME } from '../manifest/request.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../time/duration.ts';
import { UNKNOWN, unknown } from './shell.ts';

/** A request as the line's client would send it, with its secrets still in it. */
export interface ClientRequest {
  origin: string;
  path: string;
  method: string;
  /** By their names in lower case. A header that the line removes is undefined. */
  headers: Map<string, string | undefined>;
  body: string | undefined;
  /** For the whole call. */
  timeLimit: number | undefined;
}

/** Reports one way in which the job will differ from the line. */
export type Warn = (difference: string) => void;

export const WRITES_FILE = 'it writes output to a file, and the job does not';
export const FOLLOWS_REDIRECTS = 'it follows redirects, and the job fails on one';
export const RETRIES =
  'it sends the call again after a failure, and the job does so only if it is `idempotent`';
export const SKIPS_CERTIFICATE = 'it skips the certificate check, and the job does not';

/** What each option means, and its spellings. */
interface OptionTable<Name extends string> {
  client: string;
  valued: Partial<Record<Name, string>>;
  switches: Partial<Record<Name, string>>;
}

export interface Options<Name extends string> {
  given: { name: Name | 'url'; value: string }[];
  all(name: Name | 'url'): string[];
  last(name: Name): string | undefined;
  has(name: Name): boolean;
}

export function readOptions<Name extends string>(table: OptionTable<Name>, words: string[]): Options<Name> {
  const given: Options<Name>['given'] = [];
  const queue = [...words];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    if (word === '--') continue;
    if (!word.startsWith('-')) {
      given.push({ name: 'url', value: word });
      continue;
    }
    // A short option has its value, or more short options, attached; a long one may have =value.
    const [, option = word, attached] =
      /^(--[^=]*)(?:=(.*))?$/s.exec(word) ?? /^(-.)(.+)?$/s.exec(word) ?? [];
    const valued = nameOf(option, table.valued);
    const flag = nameOf(option, table.switches);
    const name = valued ?? flag;
    if (!name) {
      const shown = /^(-\w|--[a-z-]{1,24}|--http[\d.]+)$/.test(option) ? `the option ${option}` : 'an option';
      throw new InputError(`${table.client} has ${shown}, which a job cannot express`);
    }
    if (flag && attached && !option.startsWith('--')) queue.unshift(`-${attached}`);
    given.push({ name, value: flag ? '' : (attached ?? queue.shift() ?? '') });
  }
  const all = (name: Name | 'url') => given.filter((each) => each.name === name).map(({ value }) => value);
  if (all('url').length === 0) throw new InputError('it has no URL');
  return { given, all, last: (name) => all(name).at(-1), has: (name) => all(name).length > 0 };
}

function nameOf<Name extends string>(option: string, spellings: Partial<Record<Name, string>>) {
  return (Object.keys(spellings) as Name[]).find((name) => spellings[name]?.split(' ').includes(option));
}

/**
 * Splits the text itself, since `URL` would respell the path. `login` is a user and a password with a colon
 * between.
 */
export function splitUrl(url: string): { origin: string; path: string; login: string | undefined } {
  const [, scheme = 'http://', user, host = '', rest = ''] =
    /^(\w+:\/\/)?(?:([^/?#]*)@)?([^/?#]*)([^#]*)/.exec(url) ?? [];
  return {
    origin: scheme + host,
    path: rest.startsWith('/') ? rest : `/${rest}`,
    login: user && decodeLeniently(user.includes(':') ? user : `${user}:`),
  };
}

export function splitHeader(text: string): [name: string, value: string] {
  const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(text) ?? [];
  if (!HEADER_NAME.test(name)) throw new InputError('one of its headers is not written as `Name: value`');
  return [name.toLowerCase(), value.replace(/^[ \t]+|[ \t]+$/g, '')];
}

export function basicAuthorization(login: string): string {
  return `Basic ${UNKNOWN.test(login) ? unknown(`base64 ${login}`) : Buffer.from(login).toString('base64')}`;
}

export function isFile(output: string): boolean {
  return !/^(-|\/dev\/(null|stdout|stderr))$/.test(output);
}

/** Undefined for zero, which means no limit to these programs, and for what is no number. */
export function parseSeconds(text = ''): number | undefined {
  const [, count, unit = ''] = /^(\d*\.?\d+)([smhd]?)$/.exec(text) ?? [];
  const size = { m: MINUTE, h: HOUR, d: DAY }[unit] ?? SECOND;
  return Math.min(Math.ceil(Number(count) * size), 24 * DAY) || undefined;
}
