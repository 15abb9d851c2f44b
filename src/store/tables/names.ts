/** The names and ids that jobs have had. They outlive their jobs, which can thus still be named, and can come back. */
import type { OutlinedJob } from '../../record/outline.ts';
import type { Queries } from '../engine/sql.ts';
import { readJsonMeta, writeJsonMeta } from './meta.ts';

/** Each gives a job's id in the store, where that is not the key itself. */
export interface Names {
  byName: Map<string, string>;
  byDeclaredId: Map<string, string>;
}

type StoredNames = Record<keyof Names, [string, string][]>;

export async function readNames(queries: Queries): Promise<Names> {
  const stored = await readJsonMeta<StoredNames>(queries, 'names');
  return { byName: new Map(stored?.byName), byDeclaredId: new Map(stored?.byDeclaredId) };
}

export async function writeNames(tx: Queries, jobs: Pick<OutlinedJob, 'name' | 'declaredId' | 'id'>[]) {
  const { byName, byDeclaredId } = await readNames(tx);
  for (const { name, declaredId, id } of jobs) {
    byName.set(name, id);
    byDeclaredId.set(declaredId, id);
  }
  const differing = (map: Map<string, string>) => [...map].filter(([key, id]) => key !== id);
  await writeJsonMeta(tx, 'names', { byName: differing(byName), byDeclaredId: differing(byDeclaredId) });
}

/** For another store's names. Where both have one, this store's stays. */
export async function addNames(tx: Queries, added: Names): Promise<void> {
  const own = await readNames(tx);
  const joined = (key: keyof Names) => [...new Map([...added[key], ...own[key]])];
  await writeJsonMeta(tx, 'names', { byName: joined('byName'), byDeclaredId: joined('byDeclaredId') });
}
