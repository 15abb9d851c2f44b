/** A job's `body`, from data to JSON text. */
import { InputError } from '../errors/expected.ts';
import { MAX_BODY } from './request.ts';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** A number whose spelling JavaScript would lose, such as `1.10` or a 64-bit id. */
class TypedNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** What stands in a body for a value that YAML has read as a number. JSON has no number for `004`, so that is text. */
export function numberAsTyped(typed: string): number | string | TypedNumber {
  if (!JSON_NUMBER.test(typed)) return typed;
  return JSON.stringify(Number(typed)) === typed ? Number(typed) : new TypedNumber(typed);
}

/** Counts as it goes, because YAML aliases can make a short body expand without end. */
export function checkBody(body: unknown): unknown {
  let size = 0;
  try {
    JSON.stringify(body, (key, value) => {
      size += key.length + (typeof value === 'string' ? value.length : 1);
      if (size > MAX_BODY) throw new RangeError();
      return value;
    });
    return body;
  } catch {
    throw new InputError('expected a JSON body of at most 64 KiB that does not contain itself');
  }
}

/** A job's own body over the default one, key by key if both are maps. */
export function bodyJson(base: unknown, own: unknown): string | undefined {
  const body = isMap(base) && isMap(own) ? { ...base, ...own } : (own ?? base);
  return body == null ? undefined : jsonOf(body);
}

function jsonOf(value: unknown): string {
  if (value instanceof TypedNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  if (!isMap(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `${JSON.stringify(key)}:${jsonOf(each)}`)
    .join(',')}}`;
}

function isMap(value: unknown): value is object {
  return value != null && Object.getPrototypeOf(value) === Object.prototype;
}
