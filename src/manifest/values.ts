/** The building blocks of the manifest's schema and of the API's, each of which says what it expected. */
import * as z from 'zod/mini';
import { InputError } from '../errors/expected.ts';
import { nearest } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import { parseWait } from '../time/duration.ts';

export type Path = readonly PropertyKey[];

export interface Issue {
  path: Path;
  message: string;
}

export function expecting(what: string) {
  return { error: ({ input }: { input?: unknown }) => `expected ${what}, found ${describe(input)}` };
}

/** A key that is left empty counts as absent. */
export const maybe = z.nullish;

export const flag = z.boolean(expecting('true or false'));

export const timeLimit = parsed('a duration with its unit, such as 45s', (typed) => {
  const limit = parseWait(typed);
  if (limit === 0) throw new InputError('expected a duration above zero');
  return limit;
});

export function text(maxLength: number) {
  const params = expecting(`text of up to ${maxLength} characters`);
  return z.string(params).check(z.maxLength(maxLength, params));
}

export function matching(pattern: RegExp, what: string) {
  return z.string(expecting(what)).check(z.regex(pattern, expecting(what)));
}

export function integer(min: number, max: number) {
  const params = expecting(`a whole number from ${min} to ${max}`);
  return z.int({ ...params, abort: true }).check(z.minimum(min, params), z.maximum(max, params));
}

export function choice<const T extends string>(...choices: T[]) {
  return z.enum(choices, expecting(choices.join(' or ')));
}

export function list<T extends z.ZodMiniType>(item: T) {
  return z.array(item, expecting('a list'));
}

/** A map that refuses unknown keys, and offers a known one that is near. */
export function map<T extends z.core.$ZodLooseShape>(
  shape: T,
  notMap = expecting('a map of keys and values'),
) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => describeUnknown(nearest(key, known))).join('\n')
        : notMap.error(issue),
  });
}

/** Text that one of our own parsers reads. */
export function parsed<T>(what: string, parse: (text: string) => T) {
  return refined(z.string(expecting(what)), parse);
}

export function refined<S extends z.ZodMiniType, T>(schema: S, parse: (value: z.output<S>) => T) {
  return z.pipe(
    schema,
    z.transform((input: z.output<S>, context): T => {
      try {
        return parse(input);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        context.issues.push({ code: 'custom', message: error.message, input });
        return z.NEVER;
      }
    }),
  );
}

/** One issue for each fault, so one for each unknown key. */
export function issuesOf(error: z.core.$ZodError): Issue[] {
  return error.issues.flatMap((issue) => {
    if (issue.code !== 'unrecognized_keys') return [issue];
    const messages = issue.message.split('\n');
    return issue.keys.map((key, index) => ({ path: [...issue.path, key], message: messages[index] ?? '' }));
  });
}

/** As in `jobs[2].misfire.window`. */
export function formatPath(path: Path): string {
  // A URL that has slipped into a key's place may be a secret.
  const shown = (key: PropertyKey) =>
    String(key)
      .replace(/:\/\/.*/s, '://…')
      .slice(0, 60);
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${shown(key)}`));
  return steps.join('').replace(/^\./, '');
}

function describeUnknown(meant: string | undefined): string {
  return meant === undefined ? 'unknown key' : `unknown key; the nearest known one is "${meant}"`;
}

function describe(value: unknown): string {
  if (value === undefined || value === null) return 'nothing';
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  return typeof value === 'number' ? `the number ${value}` : String(value);
}
