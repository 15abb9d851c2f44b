/**
 * Migrates a store of format 1 or 2. Until the first old table is dropped the old ones are whole, and a migration that
 * was cut short starts again from them. After that it only has the others to drop.
 */
import { join } from 'node:path';
import { ExpectedError } from '../../../errors/expected.ts';
import { lanesOf } from '../../../manifest/manifest.ts';
import type { Site } from '../../../manifest/site.ts';
import { SECOND } from '../../../time/duration.ts';
import { snapshotStore } from '../../backup.ts';
import { first, type Queries, type Sql } from '../../engine/sql.ts';
import { readHostFile, writeHostFile } from '../../host-files.ts';
import { ALERTS_LOCK, GATE, holdingLanes, MIGRATION_LOCK } from '../../locks/hold.ts';
import type { Address, Store, Upgrade } from '../../store.ts';
import { deleteMeta, readMeta, writeMeta } from '../../tables/meta.ts';
import { checkFormat, FORMAT, hasTable, OLDEST_RELEASE } from '../migrate.ts';
import { addIndexes, createBareTable } from '../steps.ts';
import { TABLES } from '../tables.ts';
import { alertStateOf } from './alerts.ts';
import { convert } from './convert.ts';
import { readOutlines } from './hosts.ts';
import { droppedTablesOf, FILLED_TABLES, type OldStore, PENDING } from './old-store.ts';
import type { OldRecord } from './record.ts';

const PROGRESS_INTERVAL = 2 * SECOND;
const STOPPED = 'The upgrade of the store was stopped. The next tick will start it again.';

export async function upgradeOlder(store: Store, address: Address): Promise<void> {
  const { sql } = store;
  const { site, settings, upgrade = { wait: 0 } } = address;
  const hold = { ...upgrade, purpose: 'the upgrade of the store', timezone: site.timezone };
  // A lock of its own, so that a tick that comes second does not wait for the jobs of the first.
  await holdingLanes(store, { ...hold, lanes: [MIGRATION_LOCK] }, async (lost) => {
    const format = await checkFormat(sql, site);
    if (format >= FORMAT) return;
    const progress = progressOf(upgrade);
    if (!(await isConverted(sql))) {
      const old = { queries: sql, format, now: Date.now(), settings };
      const lanes = [...new Set([...(await lanesKnown(old)), ALERTS_LOCK, GATE])];
      await holdingLanes(store, { ...hold, lanes }, async (laneLost, [lock]) => {
        await keepOlderReleasesOut(sql, site, format, progress);
        // On MySQL a lock has a connection of its own, which writes while the store's reads.
        await fillTables({ ...old, now: Date.now() }, lock?.sql ?? sql, progress, () => {
          lost.throwIfAborted();
          laneLost.throwIfAborted();
          if (upgrade.stop?.aborted) throw new ExpectedError(STOPPED);
        });
        // An older release that opened the store earlier, and has waited for a lane, now fails before it calls.
        await sql.run(`DROP TABLE ${PENDING}`);
      });
    }
    // Those of format 2 in any case, since release 1.1.0 may have been cut short as it added them.
    for (const table of droppedTablesOf(2)) await sql.run(`DROP TABLE IF EXISTS ${table}`);
    const alerted = readHostFile(site, 'alerts.json');
    if (alerted) writeHostFile(site, 'alerts.json', alertStateOf(alerted));
    await writeMeta(sql, 'format', String(FORMAT));
    progress.say(`The store now has format ${FORMAT}, which no older release can use.`);
  });
}

/** Whether today's tables are whole, though the format does not say so yet. */
export async function isConverted(sql: Sql): Promise<boolean> {
  return !(await hasTable(sql, PENDING)) && (await hasTable(sql, 'dispatch_jobs'));
}

/** Another host's manifest may have lanes that this one lacks. */
async function lanesKnown(old: OldStore): Promise<string[]> {
  const pending = await old.queries.all<{ lane: string }>(`SELECT lane FROM ${PENDING}`);
  const results = await old.queries.all<{ data: string }>('SELECT data FROM dispatch_results');
  const outlined = (await readOutlines(old)).flatMap(({ jobs }) => jobs);
  return [
    ...lanesOf(old.settings?.jobs ?? []),
    ...pending.map(({ lane }) => lane),
    ...results.map(({ data }) => (JSON.parse(data).latest as OldRecord).record.lane),
    ...outlined.map(({ keys }) => String(keys.lane ?? 'main')),
  ];
}

/** The copy is made first, so that the older release can use it. A second attempt leaves that copy as it is. */
async function keepOlderReleasesOut(sql: Sql, site: Site, format: number, progress: Progress): Promise<void> {
  progress.say(`Upgrading the store from format ${format} to ${FORMAT}.`);
  if ((await readMeta(sql, 'oldest_release')) === OLDEST_RELEASE) return;
  if (sql.engine === 'sqlite') {
    const copy = join(site.runtimeDir, `dispatch.format-${format}.db`);
    await snapshotStore(site, copy, `${copy}.new`);
    progress.say(`The store as it was is kept in ${copy}.`);
  }
  await writeMeta(sql, 'oldest_release', OLDEST_RELEASE);
}

async function fillTables(
  old: OldStore,
  sql: Sql,
  progress: Progress,
  throwIfStopped: () => void,
): Promise<void> {
  for (const table of FILLED_TABLES) await sql.run(`DROP TABLE IF EXISTS ${table}`);
  await deleteMeta(sql, 'names');
  for (const table of TABLES) await createBareTable(sql, table);
  const total = (await countRows(sql, 'dispatch_runs')) + (await countRows(sql, 'dispatch_claims'));
  let read = 0;
  const onRead = (count: number) => {
    throwIfStopped();
    read += count;
    const percent = Math.floor((100 * read) / total);
    progress.sayIfDue(`Upgrading the store: ${percent}% of ${total} records and claims.`);
  };
  await convert(old, sql, { onRead });
  for (const table of TABLES) await addIndexes(sql, table);
  throwIfStopped();
}

/** A job at a time, since one count of a long history can outlast a query's time-out. */
async function countRows(queries: Queries, table: string): Promise<number> {
  const jobs = await queries.all<{ job_name: string }>(`SELECT DISTINCT job_name FROM ${table}`);
  let total = 0;
  for (const { job_name } of jobs) {
    const text = `SELECT COUNT(*) AS count FROM ${table} WHERE job_name = ?`;
    total += (await first<{ count: number }>(queries, text, job_name))?.count ?? 0;
  }
  return total;
}

type Progress = ReturnType<typeof progressOf>;

function progressOf({ onProgress }: Upgrade) {
  let startedAt: number | undefined;
  let saidAt = 0;
  const say = (message: string) => {
    saidAt = performance.now();
    startedAt ??= saidAt;
    onProgress?.({ message, isLong: saidAt - startedAt >= PROGRESS_INTERVAL });
  };
  return {
    say,
    sayIfDue: (message: string) => performance.now() - saidAt >= PROGRESS_INTERVAL && say(message),
  };
}
