/** What a handler says in a JSON reply: whether it failed, its numbers, and its own words. */
import { errorMessageIn, parseFields, type Refusal, readRefusal } from '../http/refusal.ts';
import { MAX_NUMBER_NAME, MAX_NUMBERS } from '../manifest/expect.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Numbers } from '../record/run.ts';

export interface ReplyJson {
  numbers?: Numbers | undefined;
  errorMessage?: string | undefined;
  /** Whether it has `result` at all, be it null. A guard that does not know the result leaves it out. */
  hasResult?: boolean;
}

export function readReplyJson(job: Job, body: string): { json: ReplyJson; refusal: Refusal | undefined } {
  const fields = parseFields(body);
  const json = fields && {
    numbers: numbersOf(job, fields.result),
    errorMessage: errorMessageIn(fields),
    hasResult: fields.result !== undefined,
  };
  return { json: json ?? {}, refusal: readRefusal(body, fields) };
}

/** Those that the job expects are never left out for others. */
export function numbersOf({ expect }: Job, result: unknown): Numbers | undefined {
  if (typeof result !== 'object' || result === null || Array.isArray(result)) return undefined;
  const numbers = new Map<string, number>();
  for (const name of [...Object.keys(expect.result), ...Object.keys(result)]) {
    if (numbers.size === MAX_NUMBERS) break;
    const value = Reflect.get(result, name);
    if (Number.isFinite(value) && name.length <= MAX_NUMBER_NAME) numbers.set(name, value);
  }
  return numbers.size > 0 ? Object.fromEntries(numbers) : undefined;
}

/** Each way in which the numbers break `expect.result`. */
export function* findUnexpected({ expect }: Job, numbers: Numbers = {}): Generator<string> {
  for (const [name, { min, max }] of Object.entries(expect.result)) {
    const value = Object.hasOwn(numbers, name) ? numbers[name] : undefined;
    if (value === undefined) yield `expected the number result.${name}, found none`;
    else if (value < (min ?? value)) yield `expected result.${name} to be at least ${min}, found ${value}`;
    else if (value > (max ?? value)) yield `expected result.${name} to be at most ${max}, found ${value}`;
  }
}
