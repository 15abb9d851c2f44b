/** Finds the `curl` or `wget` inside a crontab command. */
import { basename } from 'node:path';
import { InputError } from '../errors/expected.ts';
import { type Request, readRequest } from './clients.ts';
import type { Entry } from './entries.ts';
import { parseShell, UNKNOWN } from './shell.ts';

export const SECRET_NAME =
  /token|secret|passw|pwd|credential|authorization|^(pass|auth|jwt|sig|signature)$|(^|api|[_-])key$/i;

/** The options of each wrapper that take a value, and whether an operand comes before its command. */
const WRAPPERS: Record<string, { valued?: RegExp; operand?: 'file' | 'seconds' }> = {
  flock: { valued: /^(-[a-z]*[wE]|--wait|--timeout|--conflict-exit-code)$/, operand: 'file' },
  timeout: { valued: /^(-[sk]|--signal|--kill-after)$/, operand: 'seconds' },
  nice: { valued: /^-n$/ },
  ionice: { valued: /^-[cn]$/ },
  sudo: { valued: /^-[ug]$/ },
  env: { valued: /^-u$/ },
  ...{ nohup: {}, chronic: {}, cronic: {}, 'run-one': {}, exec: {}, command: {}, time: {}, sh: {}, bash: {} },
};

/** Commands around a call that only prepare for it, or pass on its output. */
const HARMLESS = /^(cd|\.|source|sleep|true|:|echo|printf|date|logger|tee|cat|ts|jq|head|tail|exit)$/;

export function findRequests({ command, variables }: Entry): Request[] {
  if (command.length > 4096) throw new InputError('it is longer than cron allows');
  if (/(?<!\\)%/.test(command.replace(/\s#.*/s, ''))) {
    throw new InputError('cron cuts it off at its unescaped %, so it does not do what it says');
  }
  const safe = new Map(
    [...variables].map(([name, value]) => [name, SECRET_NAME.test(name) ? UNKNOWN : value]),
  );
  const text = command.replaceAll('\\%', '%');
  // System crontabs have a user column: a plain word that is no command, in front of one.
  const [column = '', first = '', second = ''] = /^([a-z_][\w.-]*)\s+(?=(\S+))/i.exec(text) ?? [];
  const hasUser = !isKnown(first) && (isKnown(basename(second)) || /^\$|^\w+=/.test(second));
  const requests = requestsOf(hasUser ? text.slice(column.length) : text, safe);
  if (requests.length === 0) throw new InputError('it is not a curl or wget call');
  return requests;
}

function isKnown(program: string): boolean {
  return (
    program === 'curl' || program === 'wget' || Object.hasOwn(WRAPPERS, program) || HARMLESS.test(program)
  );
}

function requestsOf(text: string, variables: ReadonlyMap<string, string>): Request[] {
  const commands = parseShell(text, variables);
  const requests: Request[] = [];
  let doesMore = false;
  for (const { words, after } of commands) {
    // An unquoted variable may hold a program with its options.
    const found = unwrap([...(words[0]?.split(' ') ?? []), ...words.slice(1)], variables);
    if (found.length > 0 && requests.length > 0 && after !== ';') {
      throw new InputError('one of its calls depends on how another ended');
    }
    doesMore ||= found.length === 0 && !HARMLESS.test(basename(words[0] ?? ''));
    requests.push(...found);
  }
  if (doesMore && requests.length > 0) throw new InputError('it runs another command beside the call');
  if (commands.some(({ words }) => words[0] === 'sleep')) requests[0]?.dropped.push('its sleep');
  return requests;
}

function unwrap(words: string[], variables: ReadonlyMap<string, string>): Request[] {
  let seconds: string | undefined;
  const limited = (requests: Request[]) =>
    requests.map((request) => ({ ...(seconds ? { seconds } : {}), ...request }));
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (/^\w+=/.test(word)) continue;
    const program = basename(word);
    if (program === 'curl' || program === 'wget') return limited([readRequest(program, words)]);
    const wrapper = Object.hasOwn(WRAPPERS, program) ? WRAPPERS[program] : undefined;
    if (!wrapper) return [];

    let { operand } = wrapper;
    while (words[0]?.startsWith('-') || (operand && words.length > 0)) {
      const next = words.shift() ?? '';
      if (wrapper.valued?.test(next)) words.shift();
      else if (/^(-[a-z]*c|--command)$/.test(next)) return limited(requestsOf(words[0] ?? '', variables));
      else if (!next.startsWith('-'))
        [seconds, operand] = [operand === 'seconds' ? next : seconds, undefined];
    }
  }
  return [];
}
