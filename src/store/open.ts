import { checkRuntimeDir, prepareRuntimeDir } from '../env/runtime-dir.ts';
import { InputError } from '../errors/expected.ts';
import type { SqliteKeeper } from './engine/kept-sqlite.ts';
import { closingOnError, openSqliteStore } from './engine/sqlite-store.ts';
import type { Access, Address, Store } from './store.ts';

export async function openStore(address: Address, access: Access, keeper?: SqliteKeeper): Promise<Store> {
  const store = await openAsItIs(address, access, keeper);
  const { older } = store;
  if (!older || access === 'control') return store;
  return closingOnError(store.sql, async () => {
    if (access === 'read')
      return (await import('./schema/older/view.ts')).viewOlder(store, older.format, address);
    if (access === 'write') {
      throw new InputError(
        `Nothing was done: the store has format ${older.format}, of an older release. The next tick of this ` +
          'release upgrades it, and so do `dispatch --once` and `dispatch install`. Then try again.',
      );
    }
    await (await import('./schema/older/upgrade.ts')).upgradeOlder(store, address);
    return { ...store, older: undefined };
  });
}

async function openAsItIs(
  { site, env, owner }: Address,
  access: Access,
  keeper?: SqliteKeeper,
): Promise<Store> {
  if (access !== 'read') prepareRuntimeDir(site, owner);
  else checkRuntimeDir(site, owner?.uid);
  if (!env.storeUrl) return openSqliteStore(site, access, keeper?.open);

  const { openMysqlStore, refuseUncopied } = await import('./engine/mysql-store.ts');
  const store = await openMysqlStore(env.storeUrl, site, access);
  if (access !== 'read') await closingOnError(store.sql, (sql) => refuseUncopied(site, sql));
  return store;
}

export async function withStore<T>(
  address: Address,
  access: Access,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  const store = await openStore(address, access);
  try {
    return await work(store);
  } finally {
    await store.sql.close();
  }
}
