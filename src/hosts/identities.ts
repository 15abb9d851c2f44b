/** Gives jobs the ids that the store knows them by. */
import type { Settings } from '../manifest/settings.ts';
import type { Identified, KnownJobs } from '../plan/renames.ts';
import { isInForce, type Pause } from '../record/controls.ts';
import type { Host } from '../record/host.ts';
import type { Outline } from '../record/outline.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readPauses } from '../store/tables/controls.ts';
import { readHosts, readOutline } from '../store/tables/hosts.ts';
import { readJobs } from '../store/tables/jobs.ts';
import { readNames } from '../store/tables/names.ts';

/** The same settings, unless a job was renamed without an `id`. */
export async function withStoredIds(queries: Queries, settings: Settings): Promise<Settings> {
  return (await asTicksWillSee(queries, settings, Date.now())).settings;
}

/** With the pauses that the tick which meets the manifest is going to make. It writes nothing. */
export async function asTicksWillSee(
  queries: Queries,
  settings: Settings,
  now: number,
): Promise<{ settings: Settings; pauses: Pause[] }> {
  const hosts = await readHosts(queries);
  const met = hosts.find(({ stamp }) => stamp === settings.source.stamp);
  if (met || hosts.length === 0) return { settings: withIds(settings, met?.ids ?? []), pauses: [] };
  const { outline, unclear } = await identifyAmong(queries, settings, hosts, now);
  const { startingPauses } = await import('../plan/renames.ts');
  const pauses = startingPauses(unclear, now);
  return { settings: withIds(settings, idsOf(outline)), pauses };
}

export function withIds(settings: Settings, pairs: Host['ids']): Settings {
  if (pairs.length === 0) return settings;
  const ids = new Map(pairs);
  return { ...settings, jobs: settings.jobs.map((job) => ({ ...job, id: ids.get(job.name) ?? job.id })) };
}

/** For a manifest that no tick has met, which is rare enough for its code to be loaded on demand. */
export async function identifyAmong(
  queries: Queries,
  settings: Settings,
  hosts: Host[],
  now = Date.now(),
): Promise<Identified> {
  const { outlineOf } = await import('../manifest/outline.ts');
  const { identify } = await import('../plan/renames.ts');
  const earlier = new Map<string, Outline>();
  for (const host of hosts.toSorted((a, b) => b.rank - a.rank)) {
    const outline = earlier.get(host.digest) ?? (await readOutline(queries, host));
    if (outline) earlier.set(host.digest, outline);
  }
  return identify(outlineOf(settings), [...earlier.values()], await readKnownJobs(queries, now));
}

export async function readKnownJobs(queries: Queries, now: number): Promise<KnownJobs> {
  const pauses = (await readPauses(queries)).filter((pause) => isInForce(pause, now));
  return {
    ids: new Set((await readJobs(queries)).keys()),
    aliases: (await readNames(queries)).byDeclaredId,
    paused: new Set(pauses.flatMap(({ job }) => job ?? [])),
  };
}

export function idsOf({ jobs }: Outline): Host['ids'] {
  return jobs.filter(({ id, declaredId }) => id !== declaredId).map(({ name, id }) => [name, id]);
}
