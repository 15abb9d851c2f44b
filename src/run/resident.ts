/** The ticks of `dispatch run`. It remembers its store and its runtime directory, as a crontab line names them. */

import { hostname } from 'node:os';
import { followConfig } from '../manifest/follow.ts';
import type { Inspection } from '../manifest/settings.ts';
import type { Locations } from '../manifest/site.ts';
import { keepSqlite } from '../store/engine/kept-sqlite.ts';
import { storeIdOf } from '../store/identity.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { noteRunTick } from '../store/tables/periods.ts';
import { systemClock } from '../time/clock.ts';
import { DAY, MINUTE, SECOND } from '../time/duration.ts';
import { everyMinute } from './loop.ts';
import { accessFor, type RunRequest, run } from './run.ts';

export interface Listener extends Pick<RunRequest, 'show' | 'warn' | 'onProgress'> {
  /** Hears of the configuration whenever it has changed. */
  announce(inspection: Inspection): void;
  /** Hears of each tick that has a valid configuration and its store. */
  ready(storeId: string): void;
  /** Hears of what kept a tick from its work, once that has been logged and alerted. */
  fail(error: unknown): void;
}

const WAIT = 50 * SECOND;

export async function stayResident(
  locations: Locations,
  listener: Listener,
  stop: AbortSignal,
): Promise<void> {
  const { announce, ready, show, warn, fail } = listener;
  const config = followInLastValidPlace(locations, announce);
  const keeper = keepSqlite();
  let storeId: string | undefined;

  const tick = async (at: number, stop: AbortSignal) => {
    let store: Store | undefined;
    const borrowStore = async () => {
      const inspection = config();
      const { site, env, settings } = inspection;
      const upgrade = { ...listener, wait: WAIT, stop };
      store = await openStore(
        { site: { ...site, storeId: storeId ?? site.storeId }, env, settings, upgrade },
        accessFor({ kind: 'tick' }, inspection),
        keeper,
      );
      await noteRunTick(store.sql, hostname(), at);
      // Where a refused configuration says that the store is may be a guess.
      if (settings) {
        storeId ??= await storeIdOf(store.sql);
        if (storeId) ready(storeId);
      }
      return store;
    };
    await run({
      work: { kind: 'tick', rounds: { at } },
      isRuntimeDirNamed: true,
      config,
      borrowStore,
      wait: WAIT,
      stop,
      show,
      warn,
    })
      .finally(() => store?.sql.close())
      .catch(fail);
  };
  await everyMinute(tick, systemClock, stop);
  await keeper.close();
}

/** An edit that is refused is logged and alerted where the last valid one would have been. */
function followInLastValidPlace(locations: Locations, announce: Listener['announce']): () => Inspection {
  let follow = followConfig(locations, 'calls');
  let readAt = Date.now();
  let last: Inspection | undefined;
  let valid: Inspection | undefined;
  return () => {
    // Even with no edit: a read may have failed by chance, and a calendar file is read as of a date.
    if (Math.abs(Date.now() - readAt) > (last?.settings ? DAY : MINUTE)) {
      follow = followConfig(locations, 'calls');
      readAt = Date.now();
    }
    const fresh = follow();
    if (fresh !== last) announce(fresh);
    last = fresh;
    if (fresh.settings) valid = fresh;
    return fresh.settings || !valid ? fresh : { ...fresh, site: valid.site, env: valid.env };
  };
}
