/** What format 2 knew of hosts, and of the names that their manifests gave to jobs. */
import type { Host } from '../../../record/host.ts';
import type { Outline } from '../../../record/outline.ts';
import type { Queries } from '../../engine/sql.ts';
import { writeHost } from '../../tables/hosts.ts';
import { writeNames } from '../../tables/names.ts';
import { type OldStore, ofFormat2 } from './old-store.ts';

interface OldHost extends Omit<Host, 'state' | 'healthyAt' | 'decidedAt' | 'changedEarlier'> {
  state: 'off' | 'unreachable' | 'sound';
  soundAt: number;
  soundBefore: number;
}

export async function convertHosts(old: OldStore, tx: Queries): Promise<void> {
  const rows = await ofFormat2<{ id: number; data: string }>(old, 'SELECT * FROM dispatch_hosts');
  const hosts = rows.map(({ id, data }): OldHost & { id: number } => ({ ...JSON.parse(data), id }));
  for (const { id, state, soundAt, soundBefore, ...host } of hosts) {
    // It decided until a host with a newer manifest came, and again once that one was silent.
    const ahead = hosts.filter((other) => other.rank > host.rank && other.soundAt >= soundAt);
    await writeHost(tx, id, {
      ...host,
      state: state === 'sound' ? 'healthy' : state,
      healthyAt: soundAt,
      decidedAt: Math.min(soundAt, ...ahead.map(({ since }) => since)),
      changedEarlier: [],
    });
  }
}

/** A former name also stood for its job as an `id`. Gives the store's id for each such name or declared id. */
export async function convertNames(old: OldStore, tx: Queries): Promise<Map<string, string>> {
  const rows = await ofFormat2<{ name: string; job_id: string }>(old, 'SELECT * FROM dispatch_names');
  const former = rows.map(({ name, job_id }) => ({ name, declaredId: name, id: job_id }));
  const ids = new Map(former.map(({ name, id }) => [name, id]));
  const outlined = (await readOutlines(old)).flatMap(({ jobs }) => jobs);
  const current = outlined.filter(({ name, id }) => (ids.get(name) ?? name) === id);
  await writeNames(tx, [...former, ...current]);
  return new Map([...former, ...current].map(({ declaredId, id }) => [declaredId, id]));
}

export async function readOutlines(old: OldStore): Promise<Outline[]> {
  const rows = await ofFormat2<{ data: string }>(old, 'SELECT data FROM dispatch_manifests');
  return rows.map(({ data }) => JSON.parse(data));
}
