/** The input fields that several routes take, and how input is checked. */
import * as z from 'zod/mini';
import { InputError } from '../errors/expected.ts';
import { paramValuesSchema } from '../manifest/params.ts';
import { formatPath, integer, issuesOf, matching, parsed, refined, text } from '../manifest/values.ts';
import { parseDuration } from '../time/duration.ts';

/** A date, a time or a duration. The handler parses it, since that needs a zone. */
export const TIME = z.optional(text(64));
/** The name of a job or a calendar, or a part of one. */
export const NAME = z.optional(text(128));
/** Names of jobs, with commas between them. */
export const NAMES = z.optional(text(16_000));
export const NOTE = z.optional(text(1000));
export const WAIT = z.optional(parsed('a duration', parseDuration));
export const IF_PAUSE = z.nullish(integer(1, Number.MAX_SAFE_INTEGER));

/** An empty map chooses nothing, and so makes no extra run. */
export const PARAMS = z.optional(
  refined(paramValuesSchema, (params) => (Object.keys(params).length > 0 ? params : undefined)),
);

/** An optional whole number in a query, where everything is text. */
export function numeral(min: number, max: number) {
  const what = `a whole number from ${min} to ${max}`;
  const inRange = (digits: string) => {
    if (Number(digits) < min || Number(digits) > max)
      throw new InputError(`expected ${what}, found "${digits}"`);
    return Number(digits);
  };
  return z.optional(refined(matching(/^\d{1,15}$/, what), inRange));
}

/** It throws the first issue. `root` names the field when the issue is with the whole value. */
export function validated<T>(schema: z.ZodMiniType<T>, value: unknown, root: string): T {
  const { data, error } = schema.safeParse(value);
  const [issue] = error ? issuesOf(error) : [];
  if (!issue) return data as T;
  const field = formatPath(issue.path) || root;
  throw new InputError(`${field}: ${issue.message}`, field);
}
