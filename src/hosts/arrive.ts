/** A tick's first write: that it came, the state of its host, and which manifest it has. */
import { isSamePlace } from '../env/links.ts';
import { isSwitchedOn, type Settings } from '../manifest/settings.ts';
import type { Site } from '../manifest/site.ts';
import { HOST_MEMORY, isDeciding, isStandby, isTicking } from '../plan/hosts.ts';
import type { Restore } from '../record/controls.ts';
import { eventAt } from '../record/events.ts';
import type { Host, HostState } from '../record/host.ts';
import type { Queries, Sql } from '../store/engine/sql.ts';
import { writeMark } from '../store/mark.ts';
import { forgetHost, readHosts, type StoredHost, writeHost } from '../store/tables/hosts.ts';
import { nextRevision, readJsonMeta, writeJsonMeta } from '../store/tables/meta.ts';
import { noteTick } from '../store/tables/ticks.ts';
import type { Dispatcher } from '../tick/dispatcher.ts';

export interface Hosts {
  self: Host;
  others: Host[];
}

/** Where each tick has a new host name, the hosts that no longer tick must not pile up. */
const SILENT_HOSTS_KEPT = 10;

/** A standby changes nothing about jobs, and its tick does not count as one. */
export async function arrive(
  dispatcher: Dispatcher,
  sql: Sql,
  settings: Settings,
  now: number,
): Promise<Hosts | 'standby'> {
  const { site } = settings;
  const known = await hostsAround(sql, dispatcher.host, settings);
  if (await isStandbyAmong(sql, settings, known.others, now)) {
    if (known.self) await writeHost(sql, known.self.id, { ...known.self, at: now, state: 'off' });
    // It may be the first host to meet a restored store.
    await writeMark(sql, site);
    return 'standby';
  }
  const state = await stateOf(dispatcher, settings, known.others);
  const { warnings, ...hosts } = await sql.transaction((tx) =>
    writeArrival(tx, settings, { name: dispatcher.host, at: now, state }),
  );
  await writeMark(sql, site);
  for (const warning of warnings) await dispatcher.report(eventAt(now, site.timezone, 'warning', warning));
  return hosts;
}

export async function isStandbyAmong(queries: Queries, { env }: Settings, others: Host[], now: number) {
  return !env.enabled && isStandby(env, others, now, await readJsonMeta<Restore>(queries, 'restore'));
}

export async function hostsAround(queries: Queries, hostName: string, { site }: Pick<Settings, 'site'>) {
  const hosts = await readHosts(queries);
  const self = findHost(hosts, hostName, site);
  return { self, others: hosts.filter((each) => each !== self) };
}

/** A tick that is typed by hand may reach the line's runtime directory by another path. */
export function findHost<T extends Host>(hosts: T[], hostName: string, { runtimeDir }: Site): T | undefined {
  const namesakes = hosts.filter(({ name }) => name === hostName);
  return (
    namesakes.find((host) => host.runtimeDir === runtimeDir) ??
    namesakes.find((host) => isSamePlace(host.runtimeDir, runtimeDir))
  );
}

async function writeArrival(tx: Queries, settings: Settings, tick: Pick<Host, 'name' | 'at' | 'state'>) {
  const { name, at, state } = tick;
  // It also makes hosts arrive one at a time.
  await nextRevision(tx);
  await noteTick(tx, { at, host: name, refusal: null });
  const restore = await readJsonMeta<Restore>(tx, 'restore');
  if (restore && !restore.firstTickAt) await writeJsonMeta(tx, 'restore', { ...restore, firstTickAt: at });

  const { self: before, others: known } = await hostsAround(tx, name, settings);
  // A host that is about to be forgotten may have the only manifest by which a rename can be known.
  const arrival = { host: name, now: at, before, others: known };
  const { stamp, digest, rank, ids, changedEarlier, warnings } =
    before?.stamp === settings.source.stamp
      ? { ...before, warnings: [] }
      : await (await import('./meet-manifest.ts')).meetManifest(tx, settings, arrival);
  const others = await forgetSilent(tx, known, at);
  const wasOn = before !== undefined && before.state !== 'off';
  // Another host may have read the same manifest first, and found a lane busy.
  const readElsewhere = others
    .filter(
      (other) => wasOn && other.digest === digest && other.state !== 'off' && other.since >= before.decidedAt,
    )
    .map(({ since }) => since);
  const self: Host = {
    ...tick,
    runtimeDir: settings.site.runtimeDir,
    stamp,
    digest,
    rank,
    ids,
    healthyAt: state === 'healthy' ? at : (before?.healthyAt ?? 0),
    decidedAt: before?.decidedAt ?? 0,
    since: wasOn && before.digest === digest ? Math.min(before.since, at) : Math.min(at, ...readElsewhere),
    changedEarlier: wasOn ? changedEarlier : [],
  };
  if (isDeciding(self, others, at)) self.decidedAt = at;
  await writeHost(tx, before?.id, self);
  return { self, others, warnings };
}

/** A host that is alone has no other to leave its slots to, so it makes no connection to find out. */
async function stateOf({ reachesApi }: Dispatcher, settings: Settings, others: Host[]): Promise<HostState> {
  if (!isSwitchedOn(settings)) return 'off';
  return others.length === 0 || (await reachesApi(settings)) ? 'healthy' : 'unreachable';
}

async function forgetSilent(tx: Queries, hosts: StoredHost[], now: number): Promise<StoredHost[]> {
  const silent = hosts.filter((host) => !isTicking(host, now));
  const old = silent.filter(({ at }, index) => index >= SILENT_HOSTS_KEPT || now - at > HOST_MEMORY);
  for (const host of old) await forgetHost(tx, host);
  return hosts.filter((host) => !old.includes(host));
}
