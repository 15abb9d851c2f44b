import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { TABLES } from '../src/store/schema/tables.ts';
import { ROOT } from './support/project.ts';

/** A folder may import from its own line and from those below. */
const LAYERS = [
  ['cli'],
  ['server'],
  ['run'],
  ['health', 'alerts', 'doctor', 'explain', 'report', 'controls', 'views'],
  ['tick', 'backfill', 'hosts'],
  ['call'],
  ['plan'],
  ['store'],
  ['manifest', 'env', 'install', 'import', 'fence', 'http'],
  ['record', 'mysql', 'postgres'],
  ['calendar', 'schedule'],
  ['time'],
  ['errors', 'lists', 'net'],
];

const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const imports = files.flatMap((file) =>
  [
    ...readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(
      /(import type [^;]*?)?(?:from |import\()'([^']+)'/g,
    ),
  ].map(([, isType, target]) => ({
    file,
    isType: Boolean(isType),
    target: target.startsWith('.') ? join(dirname(file), target) : target,
  })),
);
const own = imports.filter(({ target }) => /\.tsx?$/.test(target));
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(file.split('/')[0]));

/** All that loading these files loads. */
function loadedBy(...starts) {
  const loaded = new Set(starts);
  for (const file of loaded)
    for (const each of imports) if (each.file === file && !each.isType) loaded.add(each.target);
  return [...loaded];
}

test('imports run one way', () => {
  const layered = own.filter(({ file }) => !file.startsWith('guard/'));
  expect(layered.length).toBeGreaterThan(500);
  expect(layered.filter(({ file, target }) => layerOf(file) < 0 || layerOf(target) < layerOf(file))).toEqual(
    [],
  );
});

test('no file imports itself through others, not even for a type', () => {
  const targetsOf = (file) => own.filter((each) => each.file === file).map(({ target }) => target);
  const isInCircle = (file) => {
    const reached = new Set(targetsOf(file));
    for (const each of reached) for (const target of targetsOf(each)) reached.add(target);
    return reached.has(file);
  };
  expect(files.filter(isInCircle)).toEqual([]);
});

test("the store's tables are named only in store/", () => {
  const names = TABLES.map(({ name }) => name);
  const query = new RegExp(`(FROM|INTO|UPDATE|JOIN) (${names.join('|')})\\b|'(${names.join('|')})'`);
  const users = files.filter((file) => query.test(readFileSync(join(ROOT, 'src', file), 'utf8')));
  expect(new Set(users.map((file) => file.split('/')[0]))).toEqual(new Set(['store']));
});

test('the guard loads only the fence, the env reader and what they stand on', () => {
  const allowed =
    /^(guard|fence|errors|net|time)\/|^env\/(env|env-file|near-misses|same-secret|secret|text-file|urls)\.ts|^manifest\/problem\.ts|^http\/(guard-wire|refusal)\.ts|^(mysql|postgres)\/url\.ts|^node:|^dotenv$|^fastest-levenshtein$/;
  expect(loadedBy('guard/index.ts').filter((file) => !allowed.test(file))).toEqual([]);
});

test('schedules and the planner touch neither the clock nor the outside', () => {
  const pure = files.filter((file) => /^(schedule|plan)\//.test(file));
  expect(
    imports.filter(({ file, target }) => pure.includes(file) && /^(node:|store\/|fence\/)/.test(target)),
  ).toEqual([]);
  expect(
    pure.filter((file) =>
      /Date\.now|new Date\(\)|process\./.test(readFileSync(join(ROOT, 'src', file), 'utf8')),
    ),
  ).toEqual([]);
});
