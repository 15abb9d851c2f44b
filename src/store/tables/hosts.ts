/** The hosts that have ticked, and the manifests that they used. */
import type { Host } from '../../record/host.ts';
import type { Outline } from '../../record/outline.ts';
import { among, first, type Queries, write } from '../engine/sql.ts';

export interface StoredHost extends Host {
  id: number;
}

/** The one that ticked last is first. */
export async function readHosts(queries: Queries): Promise<StoredHost[]> {
  const rows = await queries.all<{ id: number; data: string }>(
    'SELECT id, data FROM dispatch_host_states ORDER BY id',
  );
  return rows.map(({ id, data }): StoredHost => ({ ...JSON.parse(data), id })).sort((a, b) => b.at - a.at);
}

export async function writeHost(tx: Queries, id: number | undefined, host: Host): Promise<void> {
  await write(tx, 'REPLACE', 'dispatch_host_states', { id: id ?? null, data: JSON.stringify(host) });
}

export async function forgetHost(tx: Queries, { id }: StoredHost): Promise<void> {
  await tx.run('DELETE FROM dispatch_host_states WHERE id = ?', id);
}

/** Its jobs have the ids that the store knows them by. */
export async function readOutline(queries: Queries, { digest }: Host): Promise<Outline | undefined> {
  const text = 'SELECT data FROM dispatch_manifests WHERE digest = ?';
  const row = await first<{ data: string }>(queries, text, digest);
  return row && JSON.parse(row.data);
}

/** Deletes every other outline whose digest is not in `kept`. */
export async function writeOutline(tx: Queries, outline: Outline, kept: string[]): Promise<void> {
  const { digest } = outline;
  await write(tx, 'REPLACE', 'dispatch_manifests', { digest, data: JSON.stringify(outline) });
  const digests = [digest, ...kept];
  await tx.run(`DELETE FROM dispatch_manifests WHERE NOT (${among('digest', digests)})`, ...digests);
}
