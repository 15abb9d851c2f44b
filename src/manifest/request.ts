/** What a job sends. Its text keeps each secret as `${NAME}`, so it is safe to show and to store. */

export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export type Method = (typeof METHODS)[number];

/** It decides how a secret is encoded in a body. */
export type BodyFormat = 'json' | 'form' | 'text';

export interface JobRequest {
  method: Method;
  path: string;
  /** By their names in lower case. */
  headers: Record<string, string>;
  body: string | undefined;
  bodyFormat: BodyFormat;
}

export const MAX_PATH = 4000;
export const MAX_BODY = 64 * 1024;
export const JSON_TYPE = 'application/json';
export const FORM_TYPE = 'application/x-www-form-urlencoded';

export const HEADER_NAME = /^[a-z\d][\w!#$%&'*+.^`|~-]{0,127}$/i;
export const HEADER_VALUE = /^[\t\x20-\x7e]{0,8000}$/;
export const TOKEN_HEADER = /^x-(dev-)?cron-token$/i;

/** Whether only dispatch may set it. */
export function isReservedHeader(name: string): boolean {
  return (
    TOKEN_HEADER.test(name) ||
    /^(x-dispatch-.*|idempotency-key|host|content-length|transfer-encoding|connection)$/i.test(name)
  );
}

export function takesBody(method: unknown): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

export function formatOf(body = '', contentType = ''): BodyFormat {
  if (/json/i.test(contentType)) return 'json';
  if (!contentType.toLowerCase().startsWith(FORM_TYPE)) return 'text';
  // `curl -d` calls everything a form, and many an API reads JSON or XML from it all the same.
  if (/^\s*[{[]/.test(body)) return 'json';
  return /^[^\s<=]+=/.test(body) ? 'form' : 'text';
}
