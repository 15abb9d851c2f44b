/** Deletes what is older than the history lasts, a bounded amount at a time. The audit trail is never pruned. */
import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { among, deleteRows, first, type Queries, type Sql } from './engine/sql.ts';
import { readJobs, type StoredJob } from './tables/jobs.ts';
import { notePruned } from './tables/periods.ts';
import { findLastWanted } from './tables/runs.ts';
import { lastTick } from './tables/ticks.ts';

const BATCH = 200;
const MAX_BATCH = 20_000;
const JOBS_PER_TICK = 20;

/** The rules look back on a job's latest runs, however old. So does a clock that is set back. */
const RUNS_KEPT = 100;

/** Each table, the time that dates its rows, and a key to delete them by. */
const TABLES: [table: string, time: string, key: string, condition?: string][] = [
  ['dispatch_events', 'at', 'id'],
  ['dispatch_ticks', 'minute', 'minute'],
  // A report needs these two kinds for as long as it can be asked about their time.
  ['dispatch_periods', 'ends_at', 'id', "kind NOT IN ('disabled', 'pruned')"],
  ['dispatch_pauses', 'ends_at', 'id'],
];

interface OldRun {
  id: number;
  run_id: string;
  outcome: string | null;
  first_slot: number | null;
  slot: number | null;
}

export interface Retention {
  /** For what belongs to no job. */
  shared: number;
  /** The job may have left the manifest. */
  of(job: StoredJob): number;
}

/** Deletes one batch, and as many more rows as the tick has `added`, so that it never falls behind. */
export async function prune(sql: Sql, now: number, retention: Retention, added: number): Promise<void> {
  const believed = await believedTime(sql, now);
  if (believed === undefined) return;
  const limit = Math.min(BATCH + added, MAX_BATCH);
  await sql.transaction(async (tx) => {
    for (const [table, time, key, condition = '1 = 1'] of TABLES) {
      const text = `SELECT ${key} AS id FROM ${table} WHERE ${time} < ? AND ${condition} ORDER BY ${time} LIMIT ?`;
      await deleteRows(tx, table, key, idsOf(await tx.all(text, believed - retention.shared, limit)));
    }
    for (const job of (await readJobs(tx, await jobsOfThisMinute(tx, now))).values()) {
      await pruneJob(tx, job.id, believed - retention.of(job), limit);
    }
  });
}

/**
 * A wrong clock must not wipe the history. So age is counted from the tick before this one, and a leap of
 * more than a day is believed only when ticks have gone on from there for a day.
 */
async function believedTime(queries: Queries, now: number): Promise<number | undefined> {
  const dayOld = await lastTick(queries, now - DAY);
  if (dayOld && now - dayOld.at > DAY + HOUR) return undefined;
  return (await lastTick(queries, floorTo(now, MINUTE) - 1))?.at;
}

/** Jobs take turns, a few each minute. */
async function jobsOfThisMinute(tx: Queries, now: number): Promise<string[]> {
  const jobs = await first<{ count: number }>(tx, 'SELECT COUNT(*) AS count FROM dispatch_jobs');
  const turn = Math.floor(now / MINUTE) % Math.max(1, Math.ceil((jobs?.count ?? 0) / JOBS_PER_TICK));
  const text = 'SELECT job_id FROM dispatch_jobs ORDER BY job_id LIMIT ? OFFSET ?';
  const rows = await tx.all<{ job_id: string }>(text, JOBS_PER_TICK, turn * JOBS_PER_TICK);
  return rows.map(({ job_id }) => job_id);
}

/** The attempts of a run that is an open problem stay with it. */
async function pruneJob(tx: Queries, jobId: string, cutoff: number, limit: number): Promise<void> {
  const isOld = async (table: string) => {
    const text = `SELECT filed_at FROM ${table} WHERE job_id = ? ORDER BY id LIMIT 1`;
    return ((await first<{ filed_at: number }>(tx, text, jobId))?.filed_at ?? cutoff) < cutoff;
  };
  if (await isOld('dispatch_job_runs')) await pruneRuns(tx, jobId, cutoff, limit);
  if (!(await isOld('dispatch_attempts'))) return;
  const text = `SELECT id FROM dispatch_attempts a WHERE job_id = ? AND filed_at < ? AND NOT EXISTS
    (SELECT 1 FROM dispatch_job_runs r WHERE r.run_id = a.run_id AND r.problem = 'open') ORDER BY id LIMIT ?`;
  await deleteRows(tx, 'dispatch_attempts', 'id', idsOf(await tx.all(text, jobId, cutoff, limit)));
}

/** An old run that the rules still need only leaves the history. One that is active, or an open problem, stays there. */
async function pruneRuns(tx: Queries, jobId: string, cutoff: number, limit: number): Promise<void> {
  const text = `SELECT id, run_id, outcome, first_slot, slot FROM (
      SELECT id, run_id, outcome, first_slot, slot, filed_at, is_active FROM dispatch_job_runs
      WHERE job_id = ? AND COALESCE(problem, '') <> 'open' ORDER BY id LIMIT ?) oldest
    WHERE filed_at < ? AND is_active IS NULL`;
  const old = await tx.all<OldRun>(text, jobId, limit + RUNS_KEPT, cutoff);
  if (old.length === 0) return;

  const nthNewest = 'SELECT id FROM dispatch_job_runs WHERE job_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?';
  const oldestKept = await first<{ id: number }>(tx, nthNewest, jobId, RUNS_KEPT - 1);
  const lastWanted = await findLastWanted(tx, jobId);
  const isNeeded = ({ id, run_id }: OldRun) => id >= (oldestKept?.id ?? 0) || run_id === lastWanted?.runId;
  const deleted = old.filter((run) => !isNeeded(run));
  const hidden = old.filter((run) => isNeeded(run) && run.outcome !== null);
  await deleteRows(tx, 'dispatch_job_runs', 'id', idsOf(deleted));
  if (hidden.length > 0) {
    const ids = idsOf(hidden);
    await tx.run(`UPDATE dispatch_job_runs SET outcome = NULL WHERE ${among('id', ids)}`, ...ids);
  }

  const gone = [...deleted, ...hidden];
  const slots = gone.flatMap(({ first_slot, slot }) => (slot === null ? [] : [first_slot ?? slot, slot]));
  if (slots.length > 0)
    await notePruned(tx, jobId, { from: Math.min(...slots), until: Math.max(...slots) + 1 });
}

function idsOf(rows: { id: number }[]): number[] {
  return rows.map(({ id }) => id);
}
