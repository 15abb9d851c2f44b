import { BusyError, InputError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import { MINUTE, SECOND } from '../../time/duration.ts';
import { MIGRATION_LOCK } from '../locks/hold.ts';
import { createTables } from '../schema/migrate.ts';
import { jobsTableOf } from '../schema/older/old-store.ts';
import type { Access, LaneLock, LockRequest, Store } from '../store.ts';
import { readMeta, writeMeta } from '../tables/meta.ts';
import { connect, getLock, lockNameOf, reconnecting } from './mysql.ts';
import { first, type Queries } from './sql.ts';
import { openDatabase, sqlitePath, withTables } from './sqlite-store.ts';

const PING_INTERVAL = 5 * SECOND;

/** MySQL, with an advisory lock for each lane. */
export async function openMysqlStore(url: string, site: Site, access: Access): Promise<Store> {
  const connection = reconnecting(url, await connect(url));
  const { sql, older } = await withTables(connection, site, access, () => create(url, site));
  return {
    sql,
    older,
    lock: (lane, request) => lockLane(url, lane, request),
    async holderOf(lane) {
      if (sql.engine !== 'mysql') return undefined;
      const row = await first<{ id: number | null }>(
        sql,
        'SELECT IS_USED_LOCK(?) AS id',
        lockNameOf(url, lane),
      );
      const noted = row?.id ? await readMeta(sql, `holder:${lane}`) : undefined;
      return noted ? JSON.parse(noted) : undefined;
    },
  };
}

/** Starting afresh on MySQL would drop this host's pauses and could repeat its last slots. */
export async function refuseUncopied(site: Site, shared: Queries): Promise<void> {
  const { sql: local, older } = await openDatabase({ ...site, storeId: undefined }, 'read');
  try {
    const tables = [jobsTableOf(older), 'dispatch_audit'];
    const isUsed = await first(
      local,
      `${tables.map((table) => `SELECT 1 FROM ${table}`).join(' UNION ALL ')} LIMIT 1`,
    );
    if (isUsed && !(await readMeta(shared, await markerOf(local)))) {
      throw new InputError(
        `DISPATCH_STORE_URL is set, but ${sqlitePath(site)} has not been copied there. ` +
          'Run `dispatch store copy`, or move that file aside to start without it.',
      );
    }
  } finally {
    await local.close();
  }
}

/** The key under which MySQL notes that it has this SQLite store's contents. */
export async function markerOf(local: Queries): Promise<`copied:${string}`> {
  return `copied:${await readMeta(local, 'store_id')}`;
}

async function create(url: string, site: Site): Promise<void> {
  const connection = await connect(url);
  try {
    if (!(await getLock(connection, lockNameOf(url, MIGRATION_LOCK), MINUTE))) {
      throw new BusyError(
        'Another host has been creating the store for a minute. The next tick will try again.',
      );
    }
    await createTables(connection, 'mysql', site);
  } finally {
    await connection.close();
  }
}

async function lockLane(url: string, lane: string, { holder, wait, stop }: LockRequest) {
  const sql = await connect(url);
  const name = lockNameOf(url, lane);
  let lock: LaneLock | undefined;
  try {
    if (!(await getLock(sql, name, wait, stop))) return undefined;
    await writeMeta(sql, `holder:${lane}`, JSON.stringify(holder));
    // A failed ping aborts `lost`, which is where the pass looks.
    const ping = setInterval(() => sql.all('SELECT 1').catch(() => {}), PING_INTERVAL);
    const release = async () => {
      clearInterval(ping);
      // Closing frees the lock too, but only a moment later.
      await sql.all('SELECT RELEASE_LOCK(?)', name).catch(() => {});
      await sql.close();
    };
    lock = { sql, lost: sql.lost, release };
    return lock;
  } finally {
    if (!lock) await sql.close();
  }
}
