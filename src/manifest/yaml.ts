import { Lexer, LineCounter, parseDocument } from 'yaml';
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import { MAX_JOBS } from './schema.ts';
import type { Path } from './values.ts';
import { checkNodes, offsetsIn } from './yaml-nodes.ts';

export interface YamlSource {
  data: unknown;
  errors: { line: number | null; message: string }[];
  /** A top-level value, which can often be read even when the rest does not parse. */
  peek(key: string): unknown;
  /** The line of the deepest part of `path` that exists. */
  lineOf(path: Path): number;
}

/** Enough for every job to merge one anchor, and too few for aliases that expand without end. */
const MAX_ALIASES = 2 * MAX_JOBS;
const MAX_TOKENS = 1_500_000;

const QUOTE_IT = 'quote the schedule, as in "*/5 * * * *"';

/** On a line that does not parse, each is a likelier cause than what the parser says. */
const COMMON_MISTAKES: [RegExp, string][] = [
  [/\bschedule:[ \t]+\*[\s,/]/g, `YAML reads a leading * as an alias; ${QUOTE_IT}`],
  [/\bschedule:[ \t]+@/g, `YAML reserves a leading @; ${QUOTE_IT}`],
  [/^ *\t/gm, 'YAML does not allow a tab as indentation; indent with spaces'],
  [/[\u00a0\u3000]/g, 'YAML does not read a no-break or wide space as a space; retype it'],
];

export function parseYaml(text: string): YamlSource {
  refuseCarriageReturns(text.trim());
  refuseOversized(text);
  const lineCounter = new LineCounter();
  // Pretty errors quote the source, which is a secret when someone passes the env file by mistake.
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    uniqueKeys: false,
  });
  const errors = checkNodes(document);
  const offsetOf = offsetsIn(document);
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;
  const source: YamlSource = {
    data: undefined,
    errors: [],
    peek: (key) => document.get(key),
    lineOf: (path) => lineAt(offsetOf(path)),
  };

  const byLine = new Map<number | null, string>();
  const syntaxErrors = document.errors.map(({ pos, message }) => ({ offset: pos[0], message }));
  for (const { offset, message } of [...syntaxErrors, ...errors]) {
    if (!byLine.has(lineAt(offset))) byLine.set(lineAt(offset), `not valid YAML: ${message}`);
  }
  try {
    if (byLine.size === 0) source.data = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    byLine.set(null, `its YAML aliases cannot be expanded: ${messageOf(error)}`);
  }
  const mistakes = new Map<number, string>();
  for (const [pattern, message] of byLine.size > 0 ? COMMON_MISTAKES : []) {
    for (const { index } of text.matchAll(pattern)) {
      if (byLine.has(lineAt(index))) mistakes.set(lineAt(index), message);
    }
  }
  // One such mistake makes the parser complain about the correct lines around it too.
  source.errors = [...(mistakes.size > 0 ? mistakes : byLine)].map(([line, message]) => ({ line, message }));
  return source;
}

/** The parser would see one long line, or one long comment. Only JSON means the same that way. */
function refuseCarriageReturns(text: string): void {
  if (text.includes('\r') && !text.includes('\n') && !text.startsWith('{')) {
    throw new InputError('expected lines that end in LF or CRLF, found CR alone; save it with LF line ends');
  }
}

/** Parsing takes seconds and hundreds of megabytes at this size, so the cheap lexer looks first. */
function refuseOversized(text: string): void {
  // No character makes more than two tokens, and each job has the word `schedule`.
  if (2 * text.length <= MAX_TOKENS && (text.match(/schedule\b/g)?.length ?? 0) <= MAX_JOBS) return;
  let tokens = 0;
  let jobs = 0;
  let previous = '';
  for (const token of new Lexer().lex(text)) {
    if (token === ':' && /^["']?schedule["']?$/.test(previous) && ++jobs > MAX_JOBS) {
      throw new InputError(`expected at most ${MAX_JOBS} jobs, found more`);
    }
    if (++tokens > MAX_TOKENS) throw new InputError(`expected at most ${MAX_TOKENS} YAML tokens, found more`);
    previous = token;
  }
}
