import type { Status } from '../../health/status.ts';
import type { Child } from './dom.ts';

/** The data of a view, so that a refresh that finds the same can leave the page alone, and how to draw it. */
export type View = (
  parameters: URLSearchParams,
  status: Status,
) => Promise<{ data: unknown; draw(): Child[] }>;

/** A link to this view with some parameters changed. */
export function linkWith(changes: Record<string, string>): string {
  const [name, query] = location.hash.split('?');
  const all = Object.entries({ ...Object.fromEntries(new URLSearchParams(query)), ...changes });
  return `${name || '#'}?${new URLSearchParams(all.filter(([, value]) => value !== ''))}`;
}
