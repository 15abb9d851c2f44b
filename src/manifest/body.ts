/** A job's `body`, from data to JSON text. A whole number too long for JavaScript comes as a bigint. */
import { InputError } from '../errors/expected.ts';
import { MAX_BODY } from './request.ts';

/** Counts as it goes, because YAML aliases can make a short body expand without end. */
export function checkBody(body: unknown): unknown {
  let size = 0;
  try {
    JSON.stringify(body, (key, value) => {
      const counted = typeof value === 'bigint' ? String(value) : value;
      size += key.length + (typeof counted === 'string' ? counted.length : 1);
      if (size > MAX_BODY) throw new RangeError();
      return counted;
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
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  if (!isMap(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `${JSON.stringify(key)}:${jsonOf(each)}`)
    .join(',')}}`;
}

function isMap(value: unknown): value is object {
  return value != null && Object.getPrototypeOf(value) === Object.prototype;
}
