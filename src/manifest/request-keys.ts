/**
 * The manifest's keys for a request, and the request that they make. No message shows a value, which may be
 * a secret.
 */
import * as z from 'zod/mini';
import { InputError } from '../errors/expected.ts';
import { quote } from '../errors/quote.ts';
import { bodyJson, checkBody } from './body.ts';
import { MAX_SECRETS } from './placeholders.ts';
import {
  formatOf,
  HEADER_NAME,
  HEADER_VALUE,
  isReservedHeader,
  type JobRequest,
  JSON_TYPE,
  MAX_BODY,
  METHODS,
  takesBody,
} from './request.ts';
import { choice, expecting, maybe, refined } from './values.ts';

const MAX_HEADERS = 100;

const ONLY_NAMES = {
  error: 'expected the name of a variable, such as CRON_KEY; its value goes in the env file',
};
export const secretsSchema = z
  .array(z.string(ONLY_NAMES).check(z.regex(/^[A-Za-z_]\w{0,127}$/, ONLY_NAMES)), {
    error: 'expected a list of names, such as [CRON_KEY]',
  })
  .check(z.maxLength(MAX_SECRETS, expecting(`at most ${MAX_SECRETS} names`)));

const HEADER_TEXT = { error: 'expected one line of ASCII text, in quotes if it is a number' };
const headerValue = z.nullable(z.string(HEADER_TEXT).check(z.regex(HEADER_VALUE, HEADER_TEXT)));
const BODY_TEXT = { error: 'expected text of at most 64 KiB; `body` takes a map or a list' };

export const requestKeys = {
  method: maybe(choice(...METHODS)),
  headers: maybe(
    refined(z.record(z.string(), headerValue, { error: 'expected a map of names and values' }), parseHeaders),
  ),
  body: maybe(refined(z.unknown(), checkBody)),
  body_text: maybe(
    z.string(BODY_TEXT).check(z.refine((text) => Buffer.byteLength(text) <= MAX_BODY, BODY_TEXT)),
  ),
};

type Typed = { [Key in keyof typeof requestKeys]?: z.output<(typeof requestKeys)[Key]> };

export function completeRequest(path: string, own: Typed, defaults: Typed): JobRequest {
  const method = own.method ?? defaults.method ?? 'GET';
  const headers = { ...defaults.headers, ...own.headers };
  const { body_text: text } = (own.body ?? own.body_text) == null ? defaults : own;
  const json = text == null ? bodyJson(defaults.body, own.body) : undefined;
  const body = text ?? json;
  if (body == null || !takesBody(method))
    return { method, path, headers, body: undefined, bodyFormat: 'text' };

  headers['content-type'] ??= json ? JSON_TYPE : 'text/plain; charset=utf-8';
  return { method, path, headers, body, bodyFormat: json ? 'json' : formatOf(body, headers['content-type']) };
}

function parseHeaders(typed: Record<string, string | null>): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [name, value] of Object.entries(typed)) {
    if (!HEADER_NAME.test(name))
      throw new InputError("expected a header's name before each colon, with no blank in it");
    if (isReservedHeader(name)) throw new InputError(`dispatch sets ${quote(name)} itself; remove it`);
    if (headers.has(name.toLowerCase()))
      throw new InputError(`expected each header once, found ${quote(name)} again`);
    if (value !== null) headers.set(name.toLowerCase(), value.trim());
  }
  if (headers.size > MAX_HEADERS) throw new InputError(`expected at most ${MAX_HEADERS} headers`);
  return Object.fromEntries(headers);
}
