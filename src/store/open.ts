import { checkRuntimeDir, prepareRuntimeDir } from '../env/runtime-dir.ts';
import type { SqliteKeeper } from './engine/kept-sqlite.ts';
import { openSqliteStore } from './engine/sqlite-store.ts';
import type { Access, Address, Store } from './store.ts';

export async function openStore(
  { site, env, owner }: Address,
  access: Access,
  keeper?: SqliteKeeper,
): Promise<Store> {
  if (access !== 'read') prepareRuntimeDir(site, owner);
  else checkRuntimeDir(site, owner?.uid);
  if (!env.storeUrl) return openSqliteStore(site, access, keeper?.open);

  const { openMysqlStore, refuseUncopied } = await import('./engine/mysql-store.ts');
  const store = await openMysqlStore(env.storeUrl, site, access);
  if (access !== 'read') {
    await refuseUncopied(site, store.sql).catch(async (error) => {
      await store.sql.close();
      throw error;
    });
  }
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
