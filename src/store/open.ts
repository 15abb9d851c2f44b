import { openLocalStore } from './local-store.ts';
import { checkRuntimeDir, prepareRuntimeDir } from './runtime-dir.ts';
import type { Access, Address, Store } from './store.ts';

export async function openStore({ site, env }: Address, access: Access): Promise<Store> {
  if (access === 'write') prepareRuntimeDir(site);
  else checkRuntimeDir(site);
  if (!env.storeUrl) return openLocalStore(site, access);

  const { openSharedStore, refuseUncopied } = await import('./shared-store.ts');
  if (access === 'write') await refuseUncopied(site);
  return openSharedStore(env.storeUrl, site, access);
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
