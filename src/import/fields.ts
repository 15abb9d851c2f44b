/** The parts of a request that can each be a secret: a segment of the path, a value of a form, a JSON string. */
import { unescape as decodeLeniently } from 'node:querystring';
import type { BodyFormat } from '../manifest/request.ts';

export interface RequestField {
  /** The header or keys that it belongs to, outermost first. */
  labels: string[];
  /** As it was sent. */
  raw: string;
  /** As the API reads it. */
  value: string;
  format: BodyFormat;
}

/** Gives the text that replaces a field. */
type Rewrite = (field: RequestField) => string;

export function rewritePath(path: string, rewrite: Rewrite): string {
  return path.replace(/\?(.*)|[^/?]+/gs, (raw, query: string | undefined) =>
    query === undefined
      ? rewrite({ labels: [], raw, value: decodeLeniently(raw), format: 'form' })
      : `?${rewriteForm(query, rewrite)}`,
  );
}

export function rewriteHeader(name: string, header: string, rewrite: Rewrite): string {
  const scheme = /^(Bearer|Basic|Token) +/i.exec(header)?.[0] ?? '';
  const raw = header.slice(scheme.length);
  return scheme + rewrite({ labels: scheme ? [name, 'token'] : [name], raw, value: raw, format: 'text' });
}

export function rewriteBody(body: string, format: BodyFormat, rewrite: Rewrite): string {
  if (format === 'text') return rewrite({ labels: [], raw: body, value: body, format });
  return format === 'form' ? rewriteForm(body, rewrite) : rewriteJson(body, rewrite);
}

function rewriteForm(form: string, rewrite: Rewrite): string {
  const decode = (raw: string) => decodeLeniently(raw.replaceAll('+', ' '));
  const part = (raw: string, ...labels: string[]) =>
    rewrite({ labels, raw, value: decode(raw), format: 'form' });
  return form.replace(/(?=[^&])([^&=]*)(?:=([^&]*))?/g, (_, name: string, raw: string | undefined) =>
    raw === undefined ? part(name) : `${part(name)}=${part(raw, decode(name))}`,
  );
}

/** Works token by token, so that the rest keeps its spelling and the JSON need not be valid. */
function rewriteJson(json: string, rewrite: Rewrite): string {
  /** The latest key of each object that is open. */
  const keys = [''];
  const token = /[{}]|(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"{}[\],:]+))(\s*:)?/gs;
  return json.replace(token, (whole, double?: string, single?: string, bare?: string, colon?: string) => {
    const raw = double ?? single ?? bare;
    if (raw === undefined) {
      if (whole === '{') keys.push('');
      else keys.pop();
      return whole;
    }
    const value = unescapeJson(raw);
    if (colon) keys.splice(-1, 1, value);
    const start = bare === undefined ? 1 : 0;
    const field = rewrite({ labels: colon ? [] : [...keys], raw, value, format: 'json' });
    return whole.slice(0, start) + field + whole.slice(start + raw.length);
  });
}

function unescapeJson(raw: string): string {
  try {
    return JSON.parse(`"${raw}"`);
  } catch {
    return raw;
  }
}
