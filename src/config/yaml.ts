import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
} from 'yaml';
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import { MAX_JOBS } from './schema.ts';
import type { Path } from './values.ts';

export interface YamlSource {
  data: unknown;
  errors: { line: number | null; message: string }[];
  /** A top-level value, which can often be had even when the rest does not parse. */
  peek(key: string): unknown;
  /** The line of the deepest part of `path` that exists. */
  lineOf(path: Path): number;
}

/** Enough for every job to merge one anchor, and far too few for a bomb. */
const MAX_ALIASES = 2 * MAX_JOBS;
const MAX_TOKENS = 1_500_000;

export function parseYaml(text: string): YamlSource {
  refuseOversized(text);
  const lineCounter = new LineCounter();
  // Pretty errors quote the source, which is a secret when someone passes the env file by mistake.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;
  const source: YamlSource = {
    data: undefined,
    errors: [],
    peek: (key) => document.get(key),
    lineOf: (path) => lineAt(offsetOf(document, path)),
  };

  const byLine = new Map<number | null, string>();
  for (const { pos, message } of document.errors) {
    if (!byLine.has(lineAt(pos[0]))) byLine.set(lineAt(pos[0]), `not valid YAML: ${message}`);
  }
  try {
    if (byLine.size === 0) source.data = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    byLine.set(null, `its YAML aliases cannot be expanded: ${messageOf(error)}`);
  }
  if (byLine.size > 0) {
    for (const { 1: value, index } of text.matchAll(/\bschedule:[ \t]+(\*[\s,/][^\r\n]*|@[^\r\n]*)/g)) {
      const line = lineAt(index);
      const cause = value?.startsWith('*') ? 'reads a leading * as an alias' : 'reserves a leading @';
      if (byLine.has(line)) byLine.set(line, `YAML ${cause}; quote the schedule, as in "*/5 * * * *"`);
    }
    for (const { index } of text.matchAll(/[\u00a0\u3000]/g)) {
      const line = lineAt(index);
      if (byLine.has(line))
        byLine.set(line, 'YAML does not read a no-break or wide space as a space; retype it');
    }
  }
  source.errors = [...byLine].map(([line, message]) => ({ line, message }));
  return source;
}

/** Parsing takes seconds and hundreds of megabytes at this size, so the cheap lexer looks first. */
function refuseOversized(text: string): void {
  if (text.length < 200_000) return;
  let [tokens, jobs, previous] = [0, 0, ''];
  for (const token of new Lexer().lex(text)) {
    if (token === ':' && /^["']?schedule["']?$/.test(previous) && ++jobs > MAX_JOBS) {
      throw new InputError(`expected at most ${MAX_JOBS} jobs, found more`);
    }
    if (++tokens > MAX_TOKENS) throw new InputError(`expected at most ${MAX_TOKENS} YAML tokens, found more`);
    previous = token;
  }
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && `${item.key}` === key)
      : undefined;
    const marker = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
