/** What the parsed nodes know and the data do not: where a value is in the file, and how it was typed. */
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import type { Path } from './values.ts';

interface NodeMessage {
  offset: number;
  message: string;
}

type Child = { key: unknown; value: unknown };

export function checkNodes(document: Document): { errors: NodeMessage[]; notes: NodeMessage[] } {
  const errors: NodeMessage[] = [];
  const notes: NodeMessage[] = [];
  visit(document, {
    Map(_, map) {
      for (const key of repeatedKeys(map)) errors.push(messageAt(key, 'Map keys must be unique'));
    },
    Scalar(_, scalar, path) {
      if (typeof scalar.value !== 'number') return;
      if (!path.some((step) => isPair(step) && isScalar(step.key) && step.key.value === 'body')) return;
      const typed = scalar.source ?? '';
      const sent = JSON.stringify(scalar.value);
      if (typed === sent) return;
      // A 64-bit id has more digits than a JavaScript number keeps.
      if (/^-?[1-9]\d*$/.test(typed)) scalar.value = BigInt(typed);
      else notes.push(messageAt(scalar, `body: ${typed} is sent as ${sent}; quote it to send it as text`));
    },
  });
  return { errors, notes };
}

/** Finds the deepest part of a path that exists. Each node is searched once, however many errors lie under it. */
export function offsetsIn(document: Document): (path: Path) => number {
  const known = new Map<unknown, Map<PropertyKey, Child>>();
  return (path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0] ?? 0;
    for (const step of path) {
      if (!known.has(node)) known.set(node, childrenOf(isAlias(node) ? node.resolve(document) : node));
      const child = known.get(node)?.get(step);
      if (!isNode(child?.key)) break;
      offset = child.key.range?.[0] ?? offset;
      node = child.value;
    }
    return offset;
  };
}

function childrenOf(node: unknown): Map<PropertyKey, Child> {
  if (isMap(node)) return new Map(node.items.map((pair) => [isScalar(pair.key) ? `${pair.key}` : '', pair]));
  return new Map(isSeq(node) ? node.items.map((item, index) => [index, { key: item, value: item }]) : []);
}

/** The parser's own check compares every key with every other, which takes seconds in a large map. */
function* repeatedKeys({ items }: YAMLMap): Generator<Scalar> {
  const seen = new Set<unknown>();
  for (const { key } of items) {
    if (!isScalar(key)) continue;
    if (seen.has(key.value)) yield key;
    seen.add(key.value);
  }
}

function messageAt({ range }: Scalar, message: string): NodeMessage {
  return { offset: range?.[0] ?? 0, message };
}
