import { compareVersions } from 'compare-versions';
import { version } from '../../../package.json';
import { ExpectedError, InputError } from '../../errors/expected.ts';
import type { Site } from '../../manifest/site.ts';
import { first, type Queries } from '../engine/sql.ts';
import { readMeta, writeMeta } from '../tables/meta.ts';
import { createTable } from './steps.ts';
import { TABLES } from './tables.ts';

export const FORMAT = 3;

/** The oldest release that can use a store of this format. */
export const OLDEST_RELEASE = '2.0.0-0';

const HAS_TABLE = {
  sqlite: 'SELECT 1 FROM sqlite_master WHERE name = ?',
  mysql: 'SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?',
  postgres: 'SELECT 1 WHERE to_regclass(?) IS NOT NULL',
};

export async function hasTable(queries: Queries, name: string): Promise<boolean> {
  return (await first(queries, HAS_TABLE[queries.engine], name)) !== undefined;
}

/** The store's format, or 0 if it has no tables. It refuses a store of another manifest or of too new a release. */
export async function checkFormat(queries: Queries, site: Site): Promise<number> {
  if (!(await hasTable(queries, 'dispatch_meta'))) return 0;
  const format = Number((await readMeta(queries, 'format')) ?? 0);
  if (format === 0) return 0;

  const oldest = (await readMeta(queries, 'oldest_release')) ?? version;
  if (compareVersions(version, oldest) < 0) {
    throw new ExpectedError(
      `The store needs dispatch ${oldest} or later, and this is ${version}. Nothing runs on this host until you upgrade dispatch.`,
    );
  }
  const owner = await readMeta(queries, 'manifest');
  if (site.isNamed && owner !== site.name) {
    throw new InputError(
      `The store belongs to the manifest "${owner}", not "${site.name}", so nothing runs. If the manifest's name was ` +
        'edited, change it back. Otherwise give this manifest a runtime_dir or a DISPATCH_STORE_URL of its own.',
    );
  }
  return format;
}

/**
 * Gives a store with no tables today's format. The caller keeps other processes out. The format is written last, so
 * after a crash the steps run again.
 */
export async function createTables(queries: Queries, site: Site): Promise<void> {
  if ((await checkFormat(queries, site)) > 0) return;
  await refuseUsed(queries);
  for (const table of TABLES) await createTable(queries, table);
  await writeMeta(queries, 'manifest', site.name);
  await writeMeta(queries, 'store_id', crypto.randomUUID());
  await writeMeta(queries, 'revision', '0');
  await writeMeta(queries, 'oldest_release', OLDEST_RELEASE);
  await writeMeta(queries, 'format', String(FORMAT));
}

/** A creation that was cut short leaves tables, but no rows in them. */
async function refuseUsed(queries: Queries): Promise<void> {
  for (const table of ['dispatch_ticks', 'dispatch_audit']) {
    if ((await hasTable(queries, table)) && (await first(queries, `SELECT 1 FROM ${table} LIMIT 1`))) {
      throw new ExpectedError(
        'The store is damaged: it has been used, and has lost its table dispatch_meta. Nothing runs without it. ' +
          'Restore a backup with `dispatch store restore`, or start on an empty store.',
      );
    }
  }
}
