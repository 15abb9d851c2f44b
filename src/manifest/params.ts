/** A job's parameters: their names and defaults in the manifest, and the values that a person gives instead. */
import * as z from 'zod/mini';
import { InputError } from '../errors/expected.ts';
import { didYouMean } from '../errors/nearest.ts';
import { quote } from '../errors/quote.ts';
import type { Params } from '../record/run.ts';
import { refined } from './values.ts';

/** A parameter whose default is null is sent only when a person gives it a value. */
export type DeclaredParams = Record<string, string | null>;

const MAX_PARAMS = 32;
const MAX_VALUE = 500;
/** Node's servers take 16 KiB of headers, and nginx 8 KiB for the request's first line. */
const MAX_QUERY = 4000;
const NAME = /^\p{L}[\p{L}\p{M}\p{N}._-]{0,63}$/u;

/** The values that a person gives through the API. */
export const paramValuesSchema = z.record(z.string(), z.string({ error: 'expected text' }), {
  error: 'expected a map of names and values',
});

const defaultValue = z.union([z.string(), z.number(), z.boolean(), z.null()], {
  error: 'expected text, a number, true or false',
});

export const paramsSchema = refined(
  z.record(z.string(), defaultValue, {
    error: 'expected a map of names and their defaults, such as { tenant: all }',
  }),
  (typed): DeclaredParams => {
    const entries = Object.entries(typed);
    const [badName] = entries.find(([name]) => !NAME.test(name)) ?? [];
    if (badName !== undefined) {
      const expected = 'a name that starts with a letter, of up to 64 letters, digits, . _ or -';
      throw new InputError(`expected ${expected}, found ${quote(badName)}`);
    }
    const params = Object.fromEntries(
      entries.map(([name, value]) => [name.normalize(), value === null ? null : String(value)]),
    );
    return withinLimits(params);
  },
);

/** From `--param NAME=VALUE`. Undefined when there is none. No message shows a value. */
export function parseParamFlags(flags: string[] = []): Params | undefined {
  const given = new Map<string, string>();
  for (const flag of flags) {
    const equals = flag.indexOf('=');
    if (equals < 1) throw new InputError('expected NAME=VALUE, as in --param tenant=acme');
    const name = flag.slice(0, equals);
    if (given.has(name)) throw new InputError(`expected each name once, found ${quote(name)} again`);
    given.set(name, flag.slice(equals + 1));
  }
  return given.size > 0 ? Object.fromEntries(given) : undefined;
}

/** What a call sends: the job's defaults, with the given values in their place. */
export function paramsToSend(job: { name: string; params: DeclaredParams }, given?: Params): Params {
  if (!given) return valuesOf(job.params);
  const params = { ...job.params };
  for (const [typed, value] of Object.entries(given)) {
    const name = typed.normalize();
    if (!Object.hasOwn(params, name)) {
      const names = Object.keys(params);
      const known =
        names.length > 0 ? ` It has ${names.join(', ')}.` : ' Declare it under `params` in the manifest.';
      const hint = didYouMean(name, names) || known;
      throw new InputError(
        `${job.name} has no parameter ${quote(typed)}, so nothing was run.${hint}`,
        'params',
      );
    }
    params[name] = value;
  }
  return valuesOf(withinLimits(params));
}

export function whyTooLarge(params: DeclaredParams): string | undefined {
  const entries = Object.entries(params);
  if (entries.length > MAX_PARAMS) return `expected at most ${MAX_PARAMS} parameters`;
  const [longName] = entries.find(([, value]) => value !== null && value.length > MAX_VALUE) ?? [];
  if (longName) return `expected a value of up to ${MAX_VALUE} characters for ${longName}`;
  return queryOf(valuesOf(params)).length > MAX_QUERY
    ? `expected at most ${MAX_QUERY} bytes of parameters, once they are encoded`
    : undefined;
}

/** A blank is `%20`, since not every server reads `+` as one. */
export function queryOf(params: Params): string {
  return new URLSearchParams(params).toString().replaceAll('+', '%20');
}

function valuesOf(params: DeclaredParams): Params {
  return Object.fromEntries(
    Object.entries(params).flatMap(([name, value]) => (value === null ? [] : [[name, value]])),
  );
}

function withinLimits(params: DeclaredParams): DeclaredParams {
  const excess = whyTooLarge(params);
  if (excess) throw new InputError(excess, 'params');
  return params;
}
