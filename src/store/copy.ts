/** Moves a store into another, of any engine. The source is kept, and refused from then on. */

import { existsSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { prepareRuntimeDir } from '../env/runtime-dir.ts';
import { InputError } from '../errors/expected.ts';
import type { Site } from '../manifest/site.ts';
import { describeServer } from '../net/database-url.ts';
import { keepAside } from './backup.ts';
import type { Queries, Sql } from './engine/sql.ts';
import { sqlitePath } from './engine/sqlite-store.ts';
import { hasCopyOf, storeIdOf } from './identity.ts';
import { type Hold, holdingLanes } from './locks/hold.ts';
import { checkMark } from './mark.ts';
import { mergeStore } from './merge.ts';
import { openAt } from './open.ts';
import type { Access, Store } from './store.ts';
import { readHosts, readOutline } from './tables/hosts.ts';
import { nextRevision, readMeta, writeMeta } from './tables/meta.ts';

/** Each is the URL of a server, or undefined for this host's SQLite store. */
export interface Route {
  from: string | undefined;
  to: string | undefined;
}

/** The number of rows of each table. */
type Counts = Record<string, number>;

const FROM_A_SERVER =
  'To move a store from one server to another, name the old one in DISPATCH_STORE_URL and run ' +
  '`dispatch store copy --to VARIABLE`.';

export function describeStore(url: string | undefined, site: Site): string {
  return url ? describeServer(url) : `SQLite at ${hostname()}:${sqlitePath(site)}`;
}

/** Undefined when the target has this store already. */
export async function copyStore(site: Site, route: Route, hold: Hold): Promise<Counts | undefined> {
  const from = describeStore(route.from, site);
  const to = describeStore(route.to, site);
  const using = async <T>(url: string | undefined, access: Access, work: (store: Store) => Promise<T>) => {
    const store = await openAt(url, { ...site, storeId: undefined }, access);
    return work(store).finally(store.sql.close);
  };
  if (!(await using(route.from, 'read', ({ sql }) => storeIdOf(sql)))) {
    throw refusal(`there is no store in ${from}. The next tick will start a new one. ${FROM_A_SERVER}`);
  }
  prepareRuntimeDir(site);
  return using(route.from, 'control', async (source) => {
    const path = sqlitePath(site);
    const cameFromFile = () => using(undefined, 'read', ({ sql }) => hasCopyOf(source.sql, sql));
    // The file that the source once came from is in the way, and has nothing that the source lacks.
    if (!route.to && existsSync(path) && (await cameFromFile())) {
      keepAside(path, 'copy', Date.now());
      rmSync(path);
    }
    return using(route.to, 'control', async (target) => {
      await checkTarget(source.sql, target.sql, to);
      if (source.older || target.older) {
        if (await hasCopyOf(target.sql, source.sql)) return undefined;
        throw olderRefusal(source.older ? from : to);
      }
      await checkSource(source.sql, target.sql, from, to);
      // Once it is in another store, nothing could tell that the source had gone back in time.
      await checkMark(source.sql, site, Date.now());
      const lanes = await lanesOf([source.sql, target.sql], hold);
      return holdingLanes(source, { ...hold, lanes }, (sourceLost) =>
        holdingLanes(target, { ...hold, lanes }, (targetLost) =>
          move(source.sql, target.sql, to, AbortSignal.any([sourceLost, targetLost])),
        ),
      );
    });
  });
}

function refusal(cause: string): InputError {
  return new InputError(`Nothing was copied: ${cause}`);
}

function olderRefusal(store: string): InputError {
  return refusal(
    `the store in ${store} is of an older release. Point DISPATCH_STORE_URL at it, or remove that variable for SQLite, ` +
      'and let one tick upgrade it. Then copy.',
  );
}

async function checkTarget(source: Queries, target: Queries, to: string): Promise<void> {
  if ((await storeIdOf(source)) === (await storeIdOf(target))) throw refusal(`${to} has this very store.`);
  if ((await readMeta(target, 'moved_to')) || (await hasCopyOf(source, target)))
    throw refusal(
      `${to} has a store that was itself copied away, and is out of date. Name an empty database.`,
    );
}

/** A copy that was cut short has left the name of this same target. */
async function checkSource(source: Queries, target: Queries, from: string, to: string): Promise<void> {
  const movedTo = await readMeta(source, 'moved_to');
  if (!movedTo || movedTo === to || (await hasCopyOf(target, source))) return;
  throw refusal(`the store in ${from} is out of date, since it was copied to ${movedTo}. ${FROM_A_SERVER}`);
}

/** Another host's manifest may have lanes that this one lacks. */
async function lanesOf(stores: Queries[], hold: Hold): Promise<string[]> {
  const lanes = new Set(hold.lanes);
  for (const store of stores) {
    for (const host of await readHosts(store)) {
      for (const { keys } of (await readOutline(store, host))?.jobs ?? [])
        lanes.add(String(keys.lane ?? 'main'));
    }
  }
  return [...lanes];
}

async function move(source: Sql, target: Sql, to: string, lost: AbortSignal): Promise<Counts | undefined> {
  const marker = `copied:${await storeIdOf(source)}` as const;
  // From here until the copy commits, ticks refuse the source. A crash in between needs only a second try.
  await source.transaction(async (tx) => {
    // A control that is being set commits before this, or is refused.
    await nextRevision(tx);
    if (!(await readMeta(tx, 'moved_to'))) await writeMeta(tx, 'moved_to', to);
  });
  try {
    return await target.transaction(async (tx) => {
      await nextRevision(tx);
      if (await readMeta(tx, marker)) return undefined;
      await writeMeta(tx, marker, new Date().toISOString());
      const counts = await mergeStore(source, tx);
      lost.throwIfAborted();
      return counts;
    });
  } catch (error) {
    // The source is put back in use only when the target says that the copy is not there. The revision waits for a
    // commit that is still on its way.
    const isAbsent = await target
      .transaction(async (tx) => {
        await nextRevision(tx);
        return !(await readMeta(tx, marker));
      })
      .catch(() => false);
    if (isAbsent) await writeMeta(source, 'moved_to', '');
    throw error;
  }
}
