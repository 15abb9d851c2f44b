/** A tick's first write: that it came, how its host stands, and which manifest it has. */

import { isSamePlace } from '../env/links.ts';
import { isSwitchedOn, type Settings } from '../manifest/settings.ts';
import type { Site } from '../manifest/site.ts';
import { isTicking } from '../plan/hosts.ts';
import { eventAt } from '../record/events.ts';
import type { Host, HostState } from '../record/host.ts';
import type { Queries, Sql } from '../store/engine/sql.ts';
import { keepingMark } from '../store/mark.ts';
import { forgetHost, readHosts, type StoredHost, writeHost } from '../store/tables/hosts.ts';
import { nextRevision } from '../store/tables/meta.ts';
import { noteTick } from '../store/tables/ticks.ts';
import type { Dispatcher } from '../tick/dispatcher.ts';
import { DAY } from '../time/duration.ts';

export interface Hosts {
  self: Host;
  others: Host[];
}

/** Hosts that no longer tick are remembered for a while, though not without end where each tick has a new name. */
const SILENT_KEPT = { span: 7 * DAY, count: 10 };

export async function arrive(
  dispatcher: Dispatcher,
  sql: Sql,
  settings: Settings,
  now: number,
): Promise<Hosts> {
  const { site } = settings;
  const warn = (message: string) => dispatcher.report(eventAt(now, site.timezone, 'warning', message));
  const state = await stateOf(dispatcher, sql, settings);
  const { warnings, ...hosts } = await keepingMark(sql, site, { now, warn }, () =>
    sql.transaction((tx) => writeArrival(tx, settings, { name: dispatcher.host, at: now, state })),
  );
  for (const warning of warnings) await warn(warning);
  return hosts;
}

export async function hostsAround(queries: Queries, hostName: string, { site }: Settings) {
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

async function writeArrival(
  tx: Queries,
  settings: Settings,
  { name, at, state }: Pick<Host, 'name' | 'at' | 'state'>,
) {
  // It also puts the hosts' arrivals in a line.
  await nextRevision(tx);
  await noteTick(tx, { at, host: name, refusal: null });
  const { self: before, others: known } = await hostsAround(tx, name, settings);
  const others = await forgetSilent(tx, known, at);
  const { stamp, digest, rank, ids, warnings } =
    before && before.stamp === settings.source.stamp
      ? { ...before, warnings: [] }
      : await (await import('./meet-manifest.ts')).meetManifest(tx, settings, {
          host: name,
          now: at,
          before,
          others,
        });
  const isAsBefore = before?.digest === digest && before.state !== 'off';
  const self: Host = {
    ...{ name, runtimeDir: settings.site.runtimeDir, at, state, stamp, digest, rank, ids },
    soundAt: state === 'sound' ? at : (before?.soundAt ?? 0),
    soundBefore: before?.soundAt ?? 0,
    since: isAsBefore ? Math.min(before.since, at) : at,
  };
  await writeHost(tx, before?.id, self);
  return { self, others, warnings };
}

/** A host that is alone has nobody to stand back for, so it makes no connection to find out. */
async function stateOf(
  { host, reachesApi }: Dispatcher,
  queries: Queries,
  settings: Settings,
): Promise<HostState> {
  if (!isSwitchedOn(settings)) return 'off';
  const { others } = await hostsAround(queries, host, settings);
  return others.length === 0 || (await reachesApi(settings)) ? 'sound' : 'unreachable';
}

async function forgetSilent(tx: Queries, hosts: StoredHost[], now: number): Promise<StoredHost[]> {
  const silent = hosts.filter((host) => !isTicking(host, now));
  const old = silent.filter(({ at }, index) => index >= SILENT_KEPT.count || now - at > SILENT_KEPT.span);
  for (const host of old) await forgetHost(tx, host);
  return hosts.filter((host) => !old.includes(host));
}
