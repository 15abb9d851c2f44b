/** As much of `sh` as crontab lines use. Nothing is ever run. */
import { InputError } from '../errors/expected.ts';

export type Variables = ReadonlyMap<string, string>;

export interface Command {
  /** None, if it only sets variables. */
  words: string[];
  /** The operator in front of it: `;`, `&&`, `||`, `|` or `&`. */
  after: string | undefined;
  /** The targets of its redirections, each behind its operator. */
  redirections: string[];
  /** Whether it has an unquoted `{a,b}` or `{1..3}`, which bash expands and dash does not. */
  hasBraces: boolean;
  variables: Variables;
  /** The variables that a program which it starts would see. */
  exported: Variables;
}

/**
 * A placeholder in a word, for a value that only running the line could give: `$(...)`, or a variable that is not
 * set here. Between its two marks are the words of that command or variable.
 */
export const UNKNOWN = /\uFFFF(\w*)\uFFFE/;
export const ASSIGNMENT = /^([a-z_]\w*)=(.*)$/is;

const MAX_EXPANDED = 256 * 1024;
const SUBSTITUTION = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{[^}]*\}|\$[A-Za-z_]\w*|\$[\d$?!#@*-]/.source;
const IN_DOUBLE_QUOTES = new RegExp(`\\\\[$\`"\\\\]|${SUBSTITUTION}`, 'g');
const TOKEN = new RegExp(
  [
    /(?<blank>[ \t]+)/.source,
    /(?<redirect>&>>?|\d?(?:>>|[<>]&?))/.source,
    /(?<operator>&&|\|\||[;|&])/.source,
    /(?<close>\))/.source,
    /'(?<single>[^']*)'/.source,
    `"(?<double>(?:\\\\.|\\$\\([^()]*\\)|[^"\\\\])*?)"`,
    /\\(?<escaped>.)/.source,
    // Only bash reads $'...' and $"..." as quotes.
    `(?<substitution>${SUBSTITUTION}|\\$(?=['"]))`,
    /(?<plain>[^'"`\\(])/.source,
  ].join('|'),
  'ys',
);

export function unknown(source: string): string {
  return `\uFFFF${source.match(/\w+/g)?.join('_') ?? ''}\uFFFE`;
}

/** Splits a line into commands and their words, and expands variables. */
export function parseShell(line: string, inherited: Variables): Command[] {
  const commands: Command[] = [];
  let current = commandAfter(undefined, { variables: inherited, exported: inherited });
  let word: string | undefined;
  let unquoted = '';
  let redirect: string | undefined;
  let expanded = 0;

  const expand = (text: string) => {
    if (text[0] === '\\') return text.slice(1);
    const value = current.variables.get(/^\$\{?(\w+)\}?$/.exec(text)?.[1] ?? '') ?? unknown(text);
    expanded += value.length;
    if (expanded > MAX_EXPANDED) throw new InputError('its variables make it too long');
    return value;
  };
  const append = (text = '') => {
    word = (word ?? '') + text;
  };
  const endWord = () => {
    if (word === undefined) return;
    if (redirect) current.redirections.push(redirect + word);
    else current.words.push(word);
    current.hasBraces ||= /\{[^{}]*(,|\.\.)[^{}]*\}/.test(unquoted);
    word = undefined;
    unquoted = '';
    redirect = undefined;
  };
  const endCommand = (operator?: string) => {
    endWord();
    const command = current.words.every(setsVariable) ? withAssignments(current) : current;
    commands.push(command);
    current = commandAfter(operator, command);
  };

  // Parentheses round the start of a line change nothing, as in `(sleep 30; curl ...)`.
  let isInGroup = line.startsWith('(');
  let index = isInGroup ? 1 : 0;
  while (index < line.length) {
    const startsComment = line[index] === '#' && word === undefined;
    if (startsComment) break;
    TOKEN.lastIndex = index;
    const token = TOKEN.exec(line)?.groups;
    if (!token || (token.close && !isInGroup)) throw new InputError('it has an unclosed quote or a subshell');
    index = TOKEN.lastIndex;
    if (token.operator) {
      endCommand(token.operator);
    } else if (token.blank || token.redirect || token.close) {
      // In `.../v1>log` the digit belongs to the word, and is no file descriptor.
      if (word !== undefined) append(/^\d/.exec(token.redirect ?? '')?.[0]);
      endWord();
      redirect = token.redirect ?? redirect;
      isInGroup &&= !token.close;
    } else if (!token.substitution) {
      unquoted += token.plain ?? '';
      append(token.double?.replace(IN_DOUBLE_QUOTES, expand) ?? token.single ?? token.escaped ?? token.plain);
    } else if (redirect || [...current.words, word ?? ''].every(setsVariable)) {
      append(expand(token.substitution));
    } else {
      const parts = expand(token.substitution).split(/[ \t]+/);
      for (const [position, part] of parts.entries()) {
        if (position > 0) endWord();
        if (part !== '') append(part);
      }
    }
  }
  if (isInGroup) throw new InputError('it has an unclosed parenthesis');
  endCommand();
  return commands;
}

function commandAfter(
  after: string | undefined,
  { variables, exported }: Pick<Command, 'variables' | 'exported'>,
): Command {
  return { words: [], after, redirections: [], hasBraces: false, variables, exported };
}

function setsVariable(word: string): boolean {
  return word === 'export' || ASSIGNMENT.test(word);
}

function withAssignments(command: Command): Command {
  const variables = new Map(command.variables);
  const exported = new Map(command.exported);
  for (const word of command.words) {
    const [, name, value = ''] = ASSIGNMENT.exec(word) ?? [];
    if (!name) continue;
    variables.set(name, value);
    if (command.words[0] === 'export' || exported.has(name)) exported.set(name, value);
  }
  return { ...command, words: [], variables, exported };
}
