/** Accepts `ALWAYS`, `"2"` and `"true"` for `always`, `2` and `true`. The schema, which editors use, has one spelling of each. */
import type * as z from 'zod/mini';

type Container = Record<PropertyKey, unknown>;

/** Rewrites in `data` each value that was refused for its spelling alone, and says whether there was any. */
export function respell(data: object, issues: z.core.$ZodIssue[]): boolean {
  let hasChanged = false;
  for (const issue of issues) {
    const owner = issue.path.slice(0, -1).reduce<unknown>((each, key) => (each as Container)?.[key], data);
    const key = issue.path.at(-1) ?? '';
    const typed = (owner as Container | undefined)?.[key];
    const meant = typeof typed === 'string' ? meaningOf(typed.toLowerCase(), issue) : undefined;
    if (meant !== undefined && Reflect.set(Object(owner), key, meant)) hasChanged = true;
  }
  return hasChanged;
}

function meaningOf(typed: string, issue: z.core.$ZodIssue): unknown {
  const among = (values: unknown[]) => values.find((value) => String(value).toLowerCase() === typed);
  if (issue.code === 'invalid_value') return among(issue.values);
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.expected === 'boolean') return among([true, false]);
  return issue.expected === 'number' && /^[+-]?\d+$/.test(typed) ? Number(typed) : undefined;
}
