/** Turns what a line sends into the closest request that a job can make. */

import { InputError } from '../errors/expected.ts';
import {
  formatOf,
  HEADER_VALUE,
  isReservedHeader,
  type JobRequest,
  MAX_BODY,
  MAX_PATH,
  METHODS,
  TOKEN_HEADER,
  takesBody,
} from '../manifest/request.ts';
import { isLoopbackHost } from '../net/loopback.ts';
import type { ClientRequest, Warn } from './client.ts';
import { isSecretName } from './secret-signs.ts';
import { UNKNOWN } from './shell.ts';

interface Converted {
  origin: string;
  /** Its secrets are still in it. */
  request: JobRequest;
  /** The headers that the API may depend on, and that no job can send. */
  lostHeaders: string[];
}

export function convertRequest(sent: ClientRequest, warn: Warn): Converted {
  const origin = originOf(sent.origin);
  const method = METHODS.find((each) => each === sent.method.toUpperCase());
  if (!method) throw new InputError(`its method is none of ${METHODS.join(', ')}`);
  if (method !== sent.method) warn(`the job spells its method ${method}`);
  if (sent.body && !takesBody(method)) throw new InputError(`it sends a body with ${method}`);
  const body = takesBody(method) ? sent.body : undefined;
  if (Buffer.byteLength(body ?? '') > MAX_BODY)
    throw new InputError('its body is longer than a job can have');

  const { headers, lostHeaders } = headersOf(sent, warn);
  const bodyFormat = formatOf(body, headers['content-type']);
  return {
    origin,
    request: { method, path: pathOf(sent.path, warn), headers, body, bodyFormat },
    lostHeaders,
  };
}

/** The host is never shown: a password that has lost its option is read as one. */
function originOf(typed: string): string {
  if (UNKNOWN.test(typed))
    throw new InputError('its URL holds a command, or a variable that is not set here');
  if (!/^https?:/i.test(typed) || !URL.canParse(typed)) throw new InputError('its URL is not valid');
  const { origin, hostname } = new URL(typed);
  if (!isLoopbackHost(hostname))
    throw new InputError('its URL is on another host, and a job can call only loopback addresses');
  return origin;
}

function pathOf(typed: string, warn: Warn): string {
  const path = typed.replace(/[\\#\s\p{Cc}]/gu, encodeURIComponent);
  // A URL parser takes %2e for a dot in `/../`, and curl does not.
  const hasEncodedDots = /^[^?]*\/(%2e|\.%2e|%2e\.|%2e%2e)([/?]|$)/i.test(path);
  if (path.startsWith('//') || hasEncodedDots || path.length > MAX_PATH) {
    throw new InputError('its path is one that a job cannot have');
  }
  if (path.indexOf('?') < path.length - 1) return path;
  warn('the job leaves out the ? at the end of its URL');
  return path.slice(0, -1);
}

function headersOf({ headers: sent, body }: ClientRequest, warn: Warn) {
  const headers: Record<string, string> = {};
  const lostHeaders: string[] = [];
  for (const [name, value] of sent) {
    if (value === undefined) {
      const isSentAnyway = name === 'user-agent' || (name === 'content-type' && body !== undefined);
      if (isSentAnyway) warn(`it sends no ${name} header, and the job does`);
    } else if (TOKEN_HEADER.test(name)) {
      warn(`in place of its ${name} header, the job sends the env file's token`);
    } else if (isReservedHeader(name)) {
      warn(`dispatch sets the header ${name} itself, so its value is not copied`);
      if (name === 'host') lostHeaders.push(name);
    } else if (canSend(name, value)) {
      headers[name] = value;
    } else {
      warn(`the job does not send the header ${name}, whose value is not ASCII or not known here`);
      lostHeaders.push(name);
    }
  }
  return { headers, lostHeaders };
}

/** A value that is not known here can still be named as a secret. */
function canSend(name: string, value: string): boolean {
  const known = value.replace(new RegExp(UNKNOWN, 'g'), (mark, source) =>
    isSecretName(name) || isSecretName(source) ? '' : mark,
  );
  return HEADER_VALUE.test(known);
}
