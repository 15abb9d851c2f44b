/** The server's view of the configuration and the store, kept current without a restart. */

import { existsSync } from 'node:fs';
import { openInstalledStore } from '../controls/installed.ts';
import type { Env } from '../env/env.ts';
import { formatProblem } from '../manifest/problem.ts';
import { type Inspection, type Settings, settingsOf } from '../manifest/settings.ts';
import type { Locations } from '../manifest/site.ts';
import type { Rules } from '../plan/rules.ts';
import { readTokens } from '../store/mark.ts';
import type { Store } from '../store/store.ts';
import { refuseMoved } from '../store/tables/meta.ts';
import type { StoredToken } from '../store/tables/tokens.ts';
import { followRules, type RulesReader } from '../tick/read-rules.ts';

export interface StateOptions {
  locations: Locations;
  config(): Inspection;
  stop: AbortSignal;
  warn(message: string): void;
}

export interface OpenStore {
  store: Store;
  rules: Rules;
}

/** Everything as it stood at some moment after a request arrived. */
export interface Snapshot {
  inspection: Inspection;
  /** The last that were valid. */
  settings: Settings;
  /** As the env file was last read, so that a token can be replaced or removed while the manifest is refused. */
  env: Env;
  /** It rejects while the store is down, which must not keep `status` from saying so. */
  open: Promise<OpenStore>;
  /** The named tokens, read at the first call. */
  tokens(): Promise<StoredToken[]>;
}

export interface ServerState extends StateOptions {
  snapshot(): Promise<Snapshot>;
  close(): Promise<void>;
}

export function openState(options: StateOptions): ServerState {
  let inspection = options.config();
  let settings = settingsOf(inspection);
  let { env } = settings;
  const { current, close } = followStore(options);
  let coming: Promise<Snapshot> | undefined;

  const open = async (valid: Settings): Promise<OpenStore> => {
    const { store, rulesOf } = await current(valid);
    return { store, rules: await rulesOf(store.sql, valid, Date.now()) };
  };
  const take = (): Snapshot => {
    coming = undefined;
    const fresh = options.config();
    if (fresh !== inspection && fresh.problems[0]) {
      options.warn(
        `the edit is refused, so no job runs until it is fixed, and the last valid jobs are shown: ${formatProblem(fresh.problems[0])}`,
      );
    }
    inspection = fresh;
    settings = fresh.settings ?? settings;
    if (fresh.settings || hasReadEnvFile(fresh, settings)) env = fresh.env;
    const opening = open(settings);
    // A request that needs no store never waits for it.
    opening.catch(() => {});
    const { site } = settings;
    let tokens: Promise<StoredToken[]> | undefined;
    const readLiveTokens = async () => {
      const { sql } = (await opening).store;
      // A store that was copied away hears of no removal.
      await refuseMoved(sql);
      return readTokens(sql, site);
    };
    return { inspection, settings, env, open: opening, tokens: () => (tokens ??= readLiveTokens()) };
  };
  return {
    ...options,
    // Requests that arrive together share one look at the files and the store, taken after the last of them.
    snapshot: () => (coming ??= new Promise(setImmediate).then(take)),
    close,
  };
}

/** A broken manifest may no longer name its env file. A problem with no line is one of the whole file. */
function hasReadEnvFile({ site, problems }: Inspection, valid: Settings): boolean {
  const { path } = valid.site.envFile;
  const isUnreadable = problems.some(({ file, line }) => file === path && line === null);
  return site.envFile.path === path && existsSync(path) && !isUnreadable;
}

/** Keeps one store open, until it fails to open, is moved aside, or the configuration names another. */
function followStore({ locations, warn }: StateOptions) {
  type Opened = Promise<{ store: Store; rulesOf: RulesReader }>;
  let last: { address: string; opened: Opened; store?: Store } | undefined;
  const close = async () => last?.opened.then(({ store }) => store.sql.close()).catch(() => {});
  const current = (settings: Settings) => {
    const address = `${settings.site.name} ${settings.site.runtimeDir} ${settings.env.storeUrl}`;
    if (last?.address === address && !last.store?.isReplaced?.()) return last.opened;
    const opened = close()
      .then(() => openInstalledStore(settings, locations, warn, 'write'))
      .then((store) => ({ store, rulesOf: followRules() }));
    last = { address, opened };
    opened.then(
      ({ store }) => {
        if (last?.opened === opened) last.store = store;
      },
      () => {
        // The next request tries again.
        if (last?.opened === opened) last = undefined;
      },
    );
    return opened;
  };
  return { current, close };
}
