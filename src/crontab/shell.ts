/** As much of `sh` as crontab lines use. Nothing is ever run. */
import { InputError } from '../errors/expected.ts';

export interface Command {
  words: string[];
  /** The operator in front of it: `;`, `&&`, `||`, `|` or `&`. */
  after: string | undefined;
}

/** Stands in a word for what only running the line could tell: `$(...)`, or a variable that is not set here. */
export const UNKNOWN = '\uFFFF';

const SUBSTITUTION = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{[^}]*\}|\$\w+/.source;
const IN_DOUBLE_QUOTES = new RegExp(`\\\\[$\`"\\\\]|${SUBSTITUTION}`, 'g');
const TOKEN = new RegExp(
  [
    /(?<blank>\s+)/.source,
    /(?<redirect>&>>?|\d?(?:>>|[<>]&?))/.source,
    /(?<operator>&&|\|\||[;|&])/.source,
    /'(?<single>[^']*)'/.source,
    `"(?<double>(?:\\\\.|\\$\\([^()]*\\)|[^"\\\\])*?)"`,
    /\\(?<escaped>.)/.source,
    `(?<substitution>${SUBSTITUTION})`,
    /(?<plain>[^'"`\\()])/.source,
  ].join('|'),
  'ys',
);

/** Splits a line into commands and their words, expands variables, and drops redirections. */
export function parseShell(line: string, inherited: ReadonlyMap<string, string>): Command[] {
  const variables = new Map(inherited);
  const expand = (text: string) =>
    text[0] === '\\' ? text.slice(1) : (variables.get(/^\$\{?(\w+)\}?$/.exec(text)?.[1] ?? '') ?? UNKNOWN);
  const commands: Command[] = [];
  let current: Command = { words: [], after: undefined };
  let word: string | undefined;
  let isRedirected = false;

  const endWord = () => {
    if (word === undefined) return;
    if (!isRedirected) current.words.push(word);
    [word, isRedirected] = [undefined, false];
  };
  const endCommand = (operator?: string) => {
    endWord();
    const assignments = current.words
      .filter((each) => each !== 'export')
      .map((each) => /^(\w+)=(.*)$/s.exec(each));
    if (!assignments.every(Boolean)) commands.push(current);
    else for (const each of assignments) variables.set(each?.[1] ?? '', each?.[2] ?? '');
    current = { words: [], after: operator };
  };

  for (let index = 0; index < line.length && !(line[index] === '#' && word === undefined); ) {
    TOKEN.lastIndex = index;
    const token = TOKEN.exec(line)?.groups;
    if (!token) throw new InputError('it has an unclosed quote or a subshell');
    index = TOKEN.lastIndex;
    if (token.operator) {
      endCommand(token.operator);
    } else if (token.blank || token.redirect) {
      // In `.../v1>log` the digit belongs to the word, and is no file descriptor.
      if (word !== undefined) word += /^\d/.exec(token.redirect ?? '')?.[0] ?? '';
      endWord();
      isRedirected ||= token.redirect !== undefined;
    } else {
      const expanded = token.substitution
        ? expand(token.substitution)
        : token.double?.replace(IN_DOUBLE_QUOTES, expand);
      word = (word ?? '') + (expanded ?? token.single ?? token.escaped ?? token.plain);
    }
  }
  endCommand();
  return commands;
}
