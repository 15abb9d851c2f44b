/** Finds the `curl` and `wget` inside a crontab command, and says what else the command does. */
import { basename } from 'node:path';
import { InputError } from '../errors/expected.ts';
import { type ClientRequest, isFile, parseSeconds, type Warn, WRITES_FILE } from './client.ts';
import { readCurl } from './curl.ts';
import type { Entry } from './entries.ts';
import { ASSIGNMENT, type Command, parseShell, type Variables } from './shell.ts';
import { readWget } from './wget.ts';

interface FoundRequest extends ClientRequest {
  /** How long the line sleeps before it, or NaN if only running it could tell. */
  delay: number;
  /** The variables that the request could have used. */
  variables: Variables;
}

interface Wrapper {
  /** Its options that take a value. */
  valued?: RegExp;
  /** What comes before its command. */
  operand?: 'file' | 'seconds';
  difference?: string;
}

const LOCKS =
  'it takes a lock, and the job does not: its lane keeps it from overlapping, but keeps out no other program';
const WRAPPERS: Record<string, Wrapper> = {
  flock: {
    valued: /^(-[a-z]*[wE]|--wait|--timeout|--conflict-exit-code)$/,
    operand: 'file',
    difference: LOCKS,
  },
  'run-one': { difference: LOCKS },
  timeout: { valued: /^(-[sk]|--signal|--kill-after)$/, operand: 'seconds' },
  nice: { valued: /^-n$/ },
  ionice: { valued: /^-[cn]$/ },
  sudo: { valued: /^-[ug]$/ },
  env: { valued: /^-u$/ },
  nohup: {},
  chronic: {},
  cronic: {},
  exec: {},
  command: {},
  time: {},
  sh: {},
  bash: {},
};

/** Commands around a call that leave no trace. */
const NO_EFFECT = /^(cd|sleep|true|:|exit|)$/;
/** Commands that prepare for a call or pass on its output. The job does not run them. */
const SIDE_COMMAND = /^(\.|source|echo|printf|date|logger|tee|cat|ts|jq|head|tail)$/;

export function findRequests({ command, variables }: Entry, warn: Warn): FoundRequest[] {
  if (command.length > 4096) throw new InputError('it is longer than cron allows');
  if (/(?<!\\)%/.test(command.replace(/\s#[^'"]*$/, ''))) {
    throw new InputError('cron cuts it off at its unescaped %, so it does not do what it says');
  }
  const text = command.replaceAll('\\%', '%');
  // System crontabs have a user column: a plain word that is no command, in front of one.
  const [column = '', first = '', second = ''] = /^([a-z_][\w.-]*)\s+(?=(\S+))/i.exec(text) ?? [];
  const hasUser = !isKnown(first) && (isKnown(basename(second)) || /^[$(]|^\w+=/.test(second));
  const requests = requestsOf(hasUser ? text.slice(column.length) : text, variables, warn);
  if (requests.length === 0) throw new InputError('it is not a curl or wget call');
  return requests;
}

function isKnown(program: string): boolean {
  return /^(curl|wget|export)$/.test(program) || Object.hasOwn(WRAPPERS, program) || isHarmless(program);
}

function isHarmless(program: string): boolean {
  return NO_EFFECT.test(program) || SIDE_COMMAND.test(program);
}

function requestsOf(text: string, variables: Variables, warn: Warn): FoundRequest[] {
  const requests: FoundRequest[] = [];
  let doesMore = false;
  let delay = 0;
  /** Whether the current command runs no matter how the earlier ones ended. */
  let isCertain = true;
  let hasExited = false;
  let callsInList = 0;
  for (const command of parseShell(text, variables)) {
    const { words, after = ';', redirections } = command;
    if (after === ';' || after === '&') {
      isCertain = !hasExited;
      callsInList = 0;
    } else if (after !== '&&' || callsInList > 0) {
      isCertain = false;
    }
    if (after === '&') {
      // What came before runs in the background, and its sleep with it.
      if (delay !== 0) delay = Number.NaN;
      if (words.length === 0 && /&\w+=/.test(text))
        warn('the shell ends its URL at an unquoted &, and so does the job');
    }

    const found = unwrap(command, warn);
    if (found.length > 0 && !isCertain)
      throw new InputError('one of its calls depends on how another command ended');
    requests.push(...found.map((request) => ({ ...request, delay: delay + request.delay })));
    callsInList += found.length;

    const program = basename(words[0] ?? '');
    doesMore ||= found.length === 0 && !isHarmless(program);
    hasExited ||= program === 'exit' || program === 'exec';
    if (program === 'sleep') delay += isCertain ? sleepOf(words) : Number.NaN;
    if (SIDE_COMMAND.test(program)) warn(`it also runs \`${program}\`, and the job does not`);
    if (redirections.some((each) => isFile(/^[\d&]?>>?([^&].*)/s.exec(each)?.[1] ?? '-'))) warn(WRITES_FILE);
  }
  if (doesMore && requests.length > 0) throw new InputError('it runs another command beside the call');
  return requests;
}

function sleepOf([, time, ...more]: string[]): number {
  return time === '0' ? 0 : (more.length === 0 && parseSeconds(time)) || Number.NaN;
}

function unwrap(command: Command, warn: Warn): FoundRequest[] {
  const words = [...command.words];
  const exported = new Map(command.exported);
  let limit = Number.POSITIVE_INFINITY;
  const limited = (requests: FoundRequest[]) =>
    requests.map((request) => {
      const least = Math.min(limit, request.timeLimit ?? limit);
      return {
        ...request,
        timeLimit: Number.isFinite(least) ? least : undefined,
        variables: new Map([...command.variables, ...request.variables]),
      };
    });

  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name, value = ''] = ASSIGNMENT.exec(word) ?? [];
    if (name) {
      exported.set(name, value);
      continue;
    }
    const program = basename(word);
    if (program === 'curl' || program === 'wget') {
      const requests = (program === 'curl' ? readCurl : readWget)(words, warn);
      if (command.hasBraces && (requests.length === 1 || requests.some(({ path }) => path.includes('{'))))
        warn('bash would expand its unquoted braces, and the job reads them as dash does');
      if ([...exported].some(([key, proxy]) => proxy && /^(https?|all)_proxy$/i.test(key)))
        warn('a proxy is set for it, and the job uses none');
      return limited(requests.map((request) => ({ ...request, delay: 0, variables: exported })));
    }
    const wrapper = Object.hasOwn(WRAPPERS, program) ? WRAPPERS[program] : undefined;
    if (!wrapper) return [];
    if (wrapper.difference) warn(wrapper.difference);
    // It is not known here which variables these pass on.
    if (program === 'sudo' || (program === 'env' && words[0]?.startsWith('-'))) exported.clear();

    let { operand } = wrapper;
    while (words[0]?.startsWith('-') || (operand && words.length > 0)) {
      const next = words.shift() ?? '';
      if (wrapper.valued?.test(next)) words.shift();
      else if (/^(-[a-z]*c|--command)$/.test(next))
        return limited(requestsOf(words[0] ?? '', exported, warn));
      else if (!next.startsWith('-')) {
        if (operand === 'seconds') limit = Math.min(limit, parseSeconds(next) ?? limit);
        operand = undefined;
      }
    }
  }
  return [];
}
