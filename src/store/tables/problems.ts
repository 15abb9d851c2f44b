/** The runs that are problems, summed up by job. */
import { isDeepStrictEqual } from 'node:util';
import { CLOCK_TOLERANCE } from '../../record/cursor.ts';
import { type Failures, type JobProblems, openFailures } from '../../record/problem.ts';
import { dueOf, type Run } from '../../record/run.ts';
import { among, first, type Queries, type Value } from '../engine/sql.ts';
import { fromRow, RUN_COLUMNS, type RunRow, selectRuns } from './runs.ts';

interface Sums {
  job_id: string;
  failed_runs: number;
  open_failed_slots: number | null;
  failed_from: number | null;
  failing_since: number | null;
  last_open_failure: number | null;
  last_failure: number | null;
  last_not_missed: number | null;
  missed_slots: number | null;
  missed_from: number | null;
  missed_to: number | null;
  last_missed: number | null;
  last_acknowledged: number | null;
}

const IS_PROBLEM = "problem IN ('open', 'acknowledged')";
const HAS_PROBLEM = `SELECT 1 FROM dispatch_job_runs WHERE ${IS_PROBLEM} AND job_id = ? LIMIT 1`;
const IS_FAILED = "problem = 'open' AND has_failed = 1 AND is_missed = 0";
const IS_MISSED = "problem = 'open' AND is_missed = 1";

/** By job id. What was recorded under a clock that had leapt ahead counts once its time has come. */
export async function readProblems(queries: Queries, now: number, jobId?: string) {
  const condition = `COALESCE(first_slot, due) <= ?${jobId === undefined ? '' : ' AND job_id = ?'}`;
  return sumUp(queries, condition, now + CLOCK_TOLERANCE, ...(jobId === undefined ? [] : [jobId]));
}

export function readOpenProblems(queries: Queries, jobId: string): Promise<Run[]> {
  return selectRuns(queries, "problem = 'open' AND job_id = ? ORDER BY due", jobId);
}

/** The first few of a job's open runs, and how many slots and extra runs are open in all. */
export async function readFirstOpenProblems(queries: Queries, jobId: string, limit: number) {
  const where = "problem = 'open' AND job_id = ?";
  const text = `SELECT SUM(CASE WHEN slots = 0 THEN 1 ELSE slots END) AS total FROM dispatch_job_runs WHERE ${where}`;
  const sums = await first<{ total: number | null }>(queries, text, jobId);
  const runs = await selectRuns(queries, `${where} ORDER BY due LIMIT ?`, jobId, limit);
  return { runs, total: Number(sums?.total ?? 0) };
}

/**
 * A PASS ends the problems of the runs that were due before it. Unless it is a backfill's, it ends those of the extra
 * runs too. Where every slot counts, other slots that failed or were missed stay open. Gives the failures that it ended,
 * if any was open. A run with parameters of its own ends only the problems of the runs that asked for the same.
 */
export async function coverProblems(tx: Queries, passed: Run): Promise<Failures | undefined> {
  if (!(await first(tx, HAS_PROBLEM, passed.jobId))) return undefined;
  const extraRuns = passed.result?.trigger === 'backfill' ? '' : ' OR slot IS NULL';
  const alike = passed.params && (await readAlike(tx, passed));
  const earlier = `job_id = ? AND ${alike ? among('run_id', alike) : `(due <= ?${extraRuns})`}`;
  const others = "problem = 'open' AND slot IS NOT NULL AND state <> 'skipped' AND run_id <> ?";
  const staysOpen = `${Number(passed.everySlot ?? false)} = 1 AND ${others}`;
  const values = [passed.jobId, ...(alike ?? [dueOf(passed)]), passed.runId];
  // A slot that was missed because the API was down stops counting as a failure, and stays open as missed.
  const ended = `${earlier} AND (NOT (${staysOpen}) OR is_missed = 1 AND has_failed = 1)`;
  const problems = (await sumUp(tx, ended, ...values)).get(passed.jobId);
  if (!problems) return undefined;
  await tx.run(
    `UPDATE dispatch_job_runs SET has_failed = 0, problem = CASE WHEN ${staysOpen} THEN problem END WHERE ${IS_PROBLEM} AND ${ended}`,
    passed.runId,
    ...values,
  );
  return openFailures(problems);
}

/** The ids of the problems that have a run's parameters, and were for the same slot if any. */
async function readAlike(tx: Queries, { jobId, params, forSlot }: Run): Promise<string[]> {
  const extraRuns = await selectRuns(tx, `${IS_PROBLEM} AND job_id = ? AND slot IS NULL`, jobId);
  return extraRuns
    .filter((run) => isDeepStrictEqual(run.params, params) && run.forSlot?.at === forSlot?.at)
    .map(({ runId }) => runId);
}

async function sumUp(
  queries: Queries,
  condition: string,
  ...values: Value[]
): Promise<Map<string, JobProblems>> {
  const sums = await queries.all<Sums>(
    `SELECT job_id,
       COUNT(CASE WHEN has_failed = 1 THEN 1 END) AS failed_runs,
       SUM(CASE WHEN ${IS_FAILED} THEN slots END) AS open_failed_slots,
       MIN(CASE WHEN ${IS_FAILED} AND slots > 0 THEN COALESCE(first_slot, due) END) AS failed_from,
       MIN(CASE WHEN has_failed = 1 THEN problem_since END) AS failing_since,
       MAX(CASE WHEN has_failed = 1 AND problem = 'open' THEN id END) AS last_open_failure,
       MAX(CASE WHEN has_failed = 1 THEN id END) AS last_failure,
       MAX(CASE WHEN ${IS_FAILED} THEN id END) AS last_not_missed,
       SUM(CASE WHEN ${IS_MISSED} THEN slots END) AS missed_slots,
       MIN(CASE WHEN ${IS_MISSED} THEN COALESCE(first_slot, due) END) AS missed_from,
       MAX(CASE WHEN ${IS_MISSED} THEN due END) AS missed_to,
       MAX(CASE WHEN ${IS_MISSED} THEN id END) AS last_missed,
       MAX(CASE WHEN problem = 'acknowledged' THEN id END) AS last_acknowledged
     FROM dispatch_job_runs WHERE ${IS_PROBLEM} AND ${condition} GROUP BY job_id`,
    ...values,
  );
  if (sums.length === 0) return new Map();
  const named = sums.flatMap((each) => [
    each.last_open_failure ?? each.last_failure,
    each.last_not_missed,
    each.last_missed,
    each.last_acknowledged,
  ]);
  const runs = await readByIds(queries, [...new Set(named)]);
  return new Map(sums.map((each) => [each.job_id, problemsOf(each, runs)]));
}

/** A server gives a sum as text. */
function problemsOf(sums: Sums, runs: Map<number | null, Run>): JobProblems {
  const failure = runs.get(sums.last_open_failure ?? sums.last_failure);
  const missed = runs.get(sums.last_missed);
  return {
    failures: failure && {
      last: failure,
      lastNotMissed: runs.get(sums.last_not_missed),
      count: sums.failed_runs,
      since: sums.failing_since ?? 0,
      openSlots: Number(sums.open_failed_slots),
      firstDue: sums.failed_from ?? undefined,
    },
    missed: missed && {
      last: missed,
      count: Number(sums.missed_slots),
      from: sums.missed_from ?? 0,
      to: sums.missed_to ?? 0,
    },
    acknowledged: runs.get(sums.last_acknowledged),
  };
}

async function readByIds(queries: Queries, ids: (number | null)[]): Promise<Map<number | null, Run>> {
  const text = `SELECT id, ${RUN_COLUMNS} FROM dispatch_job_runs WHERE ${among('id', ids)}`;
  return new Map(
    (await queries.all<RunRow & { id: number }>(text, ...ids)).map((row) => [row.id, fromRow(row)]),
  );
}
