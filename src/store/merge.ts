/** Adds one store's contents to another, which other hosts may have been copied into. What those brought stays. */
import { uuidv7 } from 'uuidv7';
import type { Restore } from '../record/controls.ts';
import { awaitsCall, hasSlot, type Run } from '../record/run.ts';
import { slotsOf } from '../record/span.ts';
import { first, numberAbove, type Queries, type Value, write } from './engine/sql.ts';
import { pagesOf, placeRuns, type Row } from './place-runs.ts';
import type { Table } from './schema/steps.ts';
import { TABLES } from './schema/tables.ts';
import { readJobs, replaceJob, type StoredJob } from './tables/jobs.ts';
import { readJsonMeta, writeJsonMeta } from './tables/meta.ts';
import { addNames, readNames } from './tables/names.ts';
import { deleteRun, readActiveRuns, rowOf } from './tables/runs.ts';

const HISTORY = ['dispatch_job_runs', 'dispatch_attempts'];

/** Gives the number of rows of each table. */
export async function mergeStore(source: Queries, tx: Queries): Promise<Record<string, number>> {
  const added = await readJobs(source);
  const present = await readJobs(tx);
  const shared = new Set([...added.keys()].filter((id) => present.has(id)));
  const counts: Record<string, number> = {
    jobs: await mergeJobs(tx, added, present),
    ...(await mergeHistory(source, tx, shared)),
  };
  for (const table of TABLES) {
    if (['dispatch_meta', 'dispatch_jobs', ...HISTORY].includes(table.name)) continue;
    counts[table.name.replace('dispatch_', '')] = await copyTable(source, tx, table);
  }
  await mergeMeta(source, tx);
  return counts;
}

/** Of two rows of a job, the one whose cursor is further on stays. Every slot up to there has a run of that host. */
async function mergeJobs(tx: Queries, added: Map<string, StoredJob>, present: Map<string, StoredJob>) {
  let count = 0;
  for (const job of added.values()) {
    const other = present.get(job.id);
    const isAhead = !other || (job.cursor?.upTo ?? 0) > (other.cursor?.upTo ?? 0);
    // The row is written in any case, since its runs change.
    await replaceJob(tx, { ...(isAhead ? job : other), version: other?.version ?? 0 });
    if (isAhead) count++;
  }
  return count;
}

/** Ids rise by the same amount in both tables, and so keep their order. `shared` has the jobs that both stores know. */
async function mergeHistory(source: Queries, tx: Queries, shared: Set<string>) {
  // Either host may have called any slot of the other's backlog, so each of those slots gets a run to compare.
  const isBacklog = (run: Run) => shared.has(run.jobId) && run.count > 1 && awaitsCall(run);
  const sourceBacklogs = (await readActiveRuns(source)).filter(isBacklog);
  const targetBacklogs = (await readActiveRuns(tx)).filter(isBacklog);
  for (const run of targetBacklogs) await deleteRun(tx, run);

  const offset = await highestId(tx, HISTORY);
  const shifted = (row: Row) => ({ ...row, id: Number(row.id) + offset });
  const highest = new Map<Value, number>([...shared].map((id) => [id, Infinity]));
  const backlogIds = new Set<Value | undefined>(sourceBacklogs.map(({ runId }) => runId));
  const counts = { job_runs: 0, attempts: 0 };
  for await (const rows of pagesOf(source, 'dispatch_job_runs')) {
    await placeRuns(tx, rows.filter(({ run_id }) => !backlogIds.has(run_id)).map(shifted), highest);
    counts.job_runs += rows.length;
  }
  for await (const rows of pagesOf(source, 'dispatch_attempts')) {
    await write(tx, 'INSERT', 'dispatch_attempts', ...rows.map(shifted));
    counts.attempts += rows.length;
  }

  let id = await highestId(tx, HISTORY);
  for (const span of [...targetBacklogs, ...sourceBacklogs].filter(hasSlot)) {
    const rows = [...slotsOf(span)].map((slot) => {
      const run = { ...span, runId: uuidv7(), slot, firstAt: undefined, count: 1 };
      return { id: ++id, ...rowOf(run, { now: slot.due, history: false }) };
    });
    await placeRuns(tx, rows, highest);
  }
  await numberAbove(tx, 'dispatch_job_runs', id);
  return counts;
}

async function highestId(queries: Queries, tables: string[]): Promise<number> {
  let highest = 0;
  for (const table of tables) {
    const row = await first<{ id: number | null }>(queries, `SELECT MAX(id) AS id FROM ${table}`);
    highest = Math.max(highest, row?.id ?? 0);
  }
  return highest;
}

async function copyTable(source: Queries, tx: Queries, { name, key }: Table): Promise<number> {
  const keepsIds = !(await first(tx, `SELECT 1 FROM ${name} LIMIT 1`));
  let count = 0;
  for await (const page of pagesOf(source, name, key)) {
    const rows = page.map((row) => (keepsIds || !row.id ? row : { ...row, id: null }));
    await write(tx, 'INSERT IGNORE', name, ...rows);
    count += rows.length;
  }
  if (!key) await numberAbove(tx, name, await highestId(tx, [name]));
  return count;
}

async function mergeMeta(source: Queries, tx: Queries): Promise<void> {
  await addNames(tx, await readNames(source));
  // The alerts go on from where they were. A crontab line that names any earlier store keeps working.
  const kept = await source.all<Row>(
    "SELECT * FROM dispatch_meta WHERE name IN ('kasi', 'days_off') OR name LIKE 'alerts%' OR name LIKE 'copied:%'",
  );
  await write(tx, 'INSERT IGNORE', 'dispatch_meta', ...kept);

  const added = await readJsonMeta<Restore>(source, 'restore');
  const present = await readJsonMeta<Restore>(tx, 'restore');
  if (!added) return;
  const [earlier, later] = present && present.until > added.until ? [added, present] : [present, added];
  // If no tick has met the earlier restore, one note must cover both.
  const isUnmet = earlier && !earlier.receiptsIds;
  const both = isUnmet ? { from: Math.min(earlier.from, later.from), until: later.until } : later;
  await writeJsonMeta(tx, 'restore', both);
}
