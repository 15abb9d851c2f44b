import { statSync } from 'node:fs';
import { shellCommand } from '../errors/quote.ts';
import { ENGINE_NAMES, engineOf } from '../net/database-url.ts';
import { connect, driverOf } from '../store/engine/connection.ts';
import type { Obstacle } from '../store/engine/driver.ts';
import { sqlitePath } from '../store/engine/sqlite-store.ts';
import { checkIntegrity, examineStore } from '../store/examine.ts';
import { storeIdOf } from '../store/identity.ts';
import { withStore } from '../store/open.ts';
import type { Address } from '../store/store.ts';
import { refuseMoved } from '../store/tables/meta.ts';
import { type Diagnosis, fail, ok } from './check.ts';

export async function checkStore(address: Address): Promise<Diagnosis> {
  const { storeUrl } = address.env;
  const obstacle = storeUrl && (await findObstacle(storeUrl));
  if (obstacle) return fail(obstacle.message, obstacle.fix);
  const engine = ENGINE_NAMES[engineOf(storeUrl)];
  const path = storeUrl ? undefined : sqlitePath(address.site);
  return withStore(address, 'read', async ({ sql, older }) => {
    if (!(await storeIdOf(sql))) return ok(`there is no ${engine} store yet; the first tick makes it`);
    // Root can write whatever the mode says, and the crontab's user cannot.
    if (path && !(statSync(path).mode & 0o200))
      return fail(`${path} is read-only, so no job runs`, shellCommand(['chmod', '600', path]));
    if (older) {
      await checkIntegrity(older.sql);
      return ok(
        `the ${engine} store is undamaged, and has format ${older.format}; the next tick upgrades it`,
      );
    }
    await refuseMoved(sql);
    await examineStore(sql);
    return ok(`the ${engine} store is undamaged, and can be written`);
  });
}

/** On a connection of its own, since a store that has no tables yet is opened as an empty one in memory. */
async function findObstacle(url: string): Promise<Obstacle | undefined> {
  const sql = await connect(url);
  return (await driverOf(url)).findObstacle(sql).finally(sql.close);
}
