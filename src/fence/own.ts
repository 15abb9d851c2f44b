import { createPool } from 'mysql2';
import type { Settings } from '../config/settings.ts';
import { InputError } from '../errors/expected.ts';
import { DEFAULT_TIMEOUT, type Fence } from './fence.ts';

/** The manifest's fence on a connection of the dispatcher's own, which is closed afterwards. */
export async function withOwnFence<T>(
  { fence, env, site }: Settings,
  use: (fence: Fence) => Promise<T>,
): Promise<T> {
  if (!fence) throw new InputError(`${site.manifestPath} has no fence. Add one, as docs/fence.md shows.`);
  if (!env.fenceUrl) {
    const key = site.environment === 'production' ? 'CRON_FENCE_URL' : 'DEV_CRON_FENCE_URL';
    throw new InputError(`${key} is not set. Add it to ${site.envFile.path}.`);
  }
  const pool = createPool({ uri: env.fenceUrl, connectionLimit: 1, connectTimeout: DEFAULT_TIMEOUT });
  try {
    return await use({ ...fence, pool, timeout: DEFAULT_TIMEOUT });
  } finally {
    pool.end(() => {});
  }
}
