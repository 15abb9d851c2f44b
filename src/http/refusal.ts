export type Fields = Record<string, unknown>;

/** What a body that says `"ok": false` tells of the failure. */
export interface Refusal {
  errorCode?: string | undefined;
  requestId?: string | undefined;
}

/** The fields of a body that is JSON. Any other body has none. */
export function parseFields(body: string): Fields | undefined {
  try {
    return Object(JSON.parse(body));
  } catch {
    return undefined;
  }
}

export function readRefusal(body: string, fields = parseFields(body)): Refusal | undefined {
  if (!fields) return saysNotOk(body) ? {} : undefined;
  if (fields.ok !== false) return undefined;
  const { error_code, request_id }: Fields = Object(fields.error);
  return { errorCode: textOf(error_code), requestId: textOf(request_id) };
}

/** A failure's own text, wherever the usual frameworks put it. NestJS gives the faults of a request as a list. */
export function errorMessageIn({ error, message, detail }: Fields): string | undefined {
  const places = [Object(error).message, message, detail, error];
  return places.map(joinTexts).find(Boolean);
}

function joinTexts(value: unknown): string {
  return [value]
    .flat()
    .filter((each) => typeof each === 'string')
    .join('; ')
    .trim();
}

/** JSON that was cut off at the size limit does not parse, and its `"ok": false` must still be heard. */
function saysNotOk(body: string): boolean {
  if (!body.trimStart().startsWith('{')) return false;
  let depth = 0;
  for (const [token] of body.matchAll(/"ok"\s*:\s*false|"(?:[^"\\]|\\.)*"?|[{}]/g)) {
    if (token === '{') depth++;
    else if (token === '}') depth--;
    else if (depth === 1 && /^"ok"\s*:/.test(token)) return true;
  }
  return false;
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}
