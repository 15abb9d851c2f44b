/** What differs between two manifests, key by key. Jobs are paired by their id. */
import { isDeepStrictEqual } from 'node:util';
import type { Keys, Outline, OutlinedJob } from '../record/outline.ts';

/** A value is as typed, or a hash of it after a `#`. An absent one is undefined. */
export interface KeyEdit {
  key: string;
  before: unknown;
  after: unknown;
}

export interface JobEdit {
  id: string;
  name: string;
  change: 'added' | 'removed' | 'changed';
  keys: KeyEdit[];
}

export interface Edits {
  /** Top-level keys. A new order of the jobs counts as an edit of `jobs`. */
  keys: KeyEdit[];
  jobs: JobEdit[];
}

export function editsBetween(before: Outline, after: Outline): Edits {
  const old = byId(before);
  const present = byId(after);
  const edits = after.jobs.map((job): JobEdit => {
    const { id, name } = job;
    const was = old.get(id);
    if (!was) return { id, name, change: 'added', keys: [] };
    return { id, name, change: 'changed', keys: keyEdits(valuesOf(was), valuesOf(job)) };
  });
  const removed = before.jobs
    .filter(({ id }) => !present.has(id))
    .map(({ id, name }): JobEdit => ({ id, name, change: 'removed', keys: [] }));
  const orderOf = ({ jobs }: Outline) =>
    jobs.map(({ id }) => id).filter((id) => old.has(id) && present.has(id));
  return {
    keys: keyEdits({ ...before.keys, jobs: orderOf(before) }, { ...after.keys, jobs: orderOf(after) }),
    jobs: [...edits.filter(({ change, keys }) => change === 'added' || keys.length > 0), ...removed],
  };
}

/** Short, for a line of text. */
export function formatValue(value: unknown): string {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '(none)');
  return text.length > 200 ? `${text.slice(0, 200).toWellFormed()}…` : text;
}

function keyEdits(before: Keys, after: Keys): KeyEdit[] {
  return Object.keys({ ...before, ...after })
    .filter((key) => !isDeepStrictEqual(before[key], after[key]))
    .map((key) => ({ key, before: before[key], after: after[key] }));
}

function valuesOf({ keys, hashed }: OutlinedJob): Keys {
  const hashes = Object.entries(hashed).map(([key, hash]) => [key, `#${hash.slice(0, 8)}`]);
  return { ...keys, ...Object.fromEntries(hashes) };
}

function byId({ jobs }: Outline): Map<string, OutlinedJob> {
  return new Map(jobs.map((job) => [job.id, job]));
}
