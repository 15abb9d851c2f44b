/** What a report reads of one job. A run is in a range by the own instants of its slots. */
import type { Interval } from '../../calendar/blackout.ts';
import { hasSlot, type Run, type RunOfSlot, type RunResult } from '../../record/run.ts';
import { among, chunksOf, first, type Queries } from '../engine/sql.ts';
import { findRun, fromRow, type RunRow, selectRuns } from './runs.ts';

type ReportRow = Pick<RunRow, 'run_id' | 'state' | 'problem' | 'data'>;

const RUNS_PER_QUERY = 500;

/** In order. The first and the last may be spans that reach out of the range. */
export async function readRunsIn(
  queries: Queries,
  jobId: string,
  { from, until }: Interval,
): Promise<RunOfSlot[]> {
  // Each column costs a tenth of the reading, so those that only `status` needs are left out.
  const text = `SELECT run_id, state, problem, data FROM dispatch_job_runs
    WHERE job_id = ? AND slot >= ? AND slot < ? ORDER BY slot`;
  const rows = await queries.all<ReportRow>(text, jobId, from, until);
  const runs = rows
    .map(({ run_id, state, problem, data }) =>
      fromRow({ run_id, job_id: jobId, state, problem, problem_since: null, has_failed: 0, data }),
    )
    .filter(hasSlot);
  const across = await findRun(queries, jobId, until, until - 1);
  return across ? [...runs, across] : runs;
}

/** Those that were made by hand for no slot, in order. */
export function readExtraRuns(queries: Queries, jobId: string, { from, until }: Interval): Promise<Run[]> {
  const where = 'job_id = ? AND slot IS NULL AND due >= ? AND due < ? ORDER BY due';
  return selectRuns(queries, where, jobId, from, until);
}

/** By run id, the results that later ones have followed, oldest first. */
export async function readEarlierAttempts(
  queries: Queries,
  runIds: string[],
): Promise<Map<string, RunResult[]>> {
  const attempts = new Map<string, RunResult[]>();
  for (const some of chunksOf(runIds, RUNS_PER_QUERY)) {
    const text = `SELECT run_id, data FROM dispatch_attempts WHERE ${among('run_id', some)} ORDER BY id`;
    for (const { run_id, data } of await queries.all<{ run_id: string; data: string }>(text, ...some)) {
      const { result } = JSON.parse(data);
      const results = attempts.get(run_id) ?? [];
      results.push(result);
      attempts.set(run_id, results);
    }
  }
  return attempts;
}

/** When the job's oldest stored slot was: its own instant, or its due time if that is earlier. */
export async function firstSlotAt(queries: Queries, jobId: string): Promise<number | undefined> {
  const run = await findRun(queries, jobId, 0, Infinity);
  return run && Math.min(run.firstAt ?? run.slot.at, run.slot.due);
}

/** A span counts as one, so that only the index is read. */
export async function countRunsIn(
  queries: Queries,
  jobId: string,
  { from, until }: Interval,
): Promise<number> {
  const text = 'SELECT COUNT(*) AS count FROM dispatch_job_runs WHERE job_id = ? AND slot >= ? AND slot < ?';
  return (await first<{ count: number }>(queries, text, jobId, from, until))?.count ?? 0;
}

/** When the job was disabled, and what of its past is pruned. Oldest first. */
export function readUnrecorded(queries: Queries, jobId: string) {
  return queries.all<{ kind: 'disabled' | 'pruned'; starts_at: number; ends_at: number | null }>(
    "SELECT kind, starts_at, ends_at FROM dispatch_periods WHERE kind IN ('disabled', 'pruned') AND subject = ? ORDER BY starts_at",
    jobId,
  );
}
