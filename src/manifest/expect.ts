/** What a job's reply must be like to pass. */
import * as z from 'zod/mini';
import { InputError } from '../errors/expected.ts';
import { expecting, integer, list, map, maybe, refined, text } from './values.ts';

export interface Expectation {
  status: number[] | undefined;
  bodyContains: string | undefined;
  /** The numbers that its `result` must have, by name. */
  result: Record<string, Bounds>;
}

/** Both are included. */
export interface Bounds {
  min?: number | null | undefined;
  max?: number | null | undefined;
}

/** How many numbers of a result are recorded, and how long their names may be. */
export const MAX_NUMBERS = 16;
export const MAX_NUMBER_NAME = 64;

const bound = maybe(z.number(expecting('a number')));

const boundsSchema = refined(
  map({ min: bound, max: bound }, expecting('a map such as { min: 1 }')),
  (bounds): Bounds => {
    if ((bounds.min ?? -Infinity) <= (bounds.max ?? Infinity)) return bounds;
    throw new InputError(`expected a min that is not above the max, found ${bounds.min} and ${bounds.max}`);
  },
);

const resultSchema = refined(
  z.record(z.string(), boundsSchema, expecting('a map such as { processed: { min: 1 } }')),
  (result) => {
    const names = Object.keys(result);
    if (names.length > MAX_NUMBERS || names.some((name) => name.length > MAX_NUMBER_NAME))
      throw new InputError(
        `expected at most ${MAX_NUMBERS} names, of up to ${MAX_NUMBER_NAME} characters each`,
      );
    return result;
  },
);

export const expectSchema = map({
  status: maybe(list(integer(200, 599)).check(z.minLength(1, expecting('at least one status')))),
  body_contains: maybe(text(1000)),
  result: maybe(resultSchema),
});
