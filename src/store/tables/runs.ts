/** One row for each run, with its latest result. The results of its earlier attempts are in `dispatch_attempts`. */
import { awaitsCall, dueOf, hasSlot, type Run, type RunOfSlot, settledState } from '../../record/run.ts';
import { firstSlotOf } from '../../record/span.ts';
import { among, chunksOf, type Queries, type Value, write } from '../engine/sql.ts';

/** Whether and when a result goes into the history. */
export interface Filing {
  now: number;
  history: boolean;
}

export interface RunRow {
  run_id: string;
  job_id: string;
  state: Run['state'];
  problem: 'open' | 'acknowledged' | null;
  problem_since: number | null;
  has_failed: number;
  data: string;
}

export const RUN_COLUMNS = 'run_id, job_id, state, problem, problem_since, has_failed, data';

const JOBS_PER_QUERY = 50;

export async function selectRuns(queries: Queries, where: string, ...values: Value[]): Promise<Run[]> {
  const text = `SELECT ${RUN_COLUMNS} FROM dispatch_job_runs WHERE ${where}`;
  return (await queries.all<RunRow>(text, ...values)).map(fromRow);
}

export async function readRun(queries: Queries, runId: string): Promise<Run | undefined> {
  return (await selectRuns(queries, 'run_id = ?', runId))[0];
}

/** By run id. */
export async function readRuns(queries: Queries, runIds: string[]): Promise<Map<string, Run>> {
  const runs = await selectRuns(queries, among('run_id', runIds), ...runIds);
  return new Map(runs.map((run) => [run.runId, run]));
}

/** Those that a tick has more to do about: they are pending or running, or await a retry or a receipt. Oldest first. */
export async function readActiveRuns(queries: Queries): Promise<Run[]> {
  return (await selectRuns(queries, 'is_active = 1 ORDER BY id')).sort(byDueTime);
}

/** The same, of some jobs. */
export async function readActiveRunsOf(queries: Queries, jobIds: string[]): Promise<Run[]> {
  const runs: Run[][] = [];
  for (const some of chunksOf(jobIds, JOBS_PER_QUERY)) {
    // With no ORDER BY, for which an engine might walk through a job's whole history.
    runs.push(await selectRuns(queries, `is_active = 1 AND ${among('job_id', some)}`, ...some));
  }
  return runs.flat().sort((a, b) => byDueTime(a, b) || (a.slot?.at ?? 0) - (b.slot?.at ?? 0));
}

function byDueTime(a: Run, b: Run): number {
  return dueOf(a) - dueOf(b);
}

export async function readRunning(queries: Queries): Promise<Run[]> {
  return selectRuns(queries, "is_active = 1 AND state = 'running' ORDER BY id");
}

/** Those that a tick or a person may still call for the first time. */
export function readUncalled(queries: Queries): Promise<Run[]> {
  return selectRuns(queries, "state IN ('pending', 'missed') AND slot IS NOT NULL ORDER BY id");
}

/** For each job, the runs whose last slots lie from an own instant on. */
export async function readRunsFrom(queries: Queries, starts: { jobId: string; from: number }[]) {
  const runs: Run[][] = [];
  for (const some of chunksOf(starts, JOBS_PER_QUERY)) {
    const where = some.map(() => '(job_id = ? AND slot >= ?)').join(' OR ');
    runs.push(await selectRuns(queries, where, ...some.flatMap(({ jobId, from }) => [jobId, from])));
  }
  return runs
    .flat()
    .filter(hasSlot)
    .sort((a, b) => a.slot.at - b.slot.at);
}

/** A job's runs whose last slots lie from one own instant to another, in order. */
export async function readRunsOfSlots(
  queries: Queries,
  jobId: string,
  from: number,
  to: number,
): Promise<RunOfSlot[]> {
  const runs = await selectRuns(
    queries,
    'job_id = ? AND slot >= ? AND slot <= ? ORDER BY slot',
    jobId,
    from,
    to,
  );
  return runs.filter(hasSlot);
}

/** The first run that has a slot from one own instant to another, or whose span reaches across them. */
export async function findRun(queries: Queries, jobId: string, from: number, to = from) {
  const runs = await selectRuns(queries, 'job_id = ? AND slot >= ? ORDER BY slot LIMIT 1', jobId, from);
  return runs.filter(hasSlot).find((run) => firstSlotOf(run).at <= to);
}

/** The last run whose slots lie before an own instant. */
export async function findRunBefore(queries: Queries, jobId: string, instant: number) {
  const runs = await selectRuns(
    queries,
    'job_id = ? AND slot < ? ORDER BY slot DESC LIMIT 1',
    jobId,
    instant,
  );
  return runs.find(hasSlot);
}

/** The last run whose slots are wanted, and lie up to an instant by both their times. */
export async function findLastWanted(queries: Queries, jobId: string, upTo = Number.MAX_SAFE_INTEGER) {
  const where = 'job_id = ? AND slot <= ? AND due <= ? AND is_wanted = 1 ORDER BY slot DESC LIMIT 1';
  return (await selectRuns(queries, where, jobId, upTo, upTo)).find(hasSlot);
}

/**
 * The last two runs before an own instant that are wanted for good, since one that has moved may be out of order. A
 * pending run may yet be closed.
 */
export async function readWantedBefore(
  queries: Queries,
  jobId: string,
  before: number,
): Promise<RunOfSlot[]> {
  const where = "job_id = ? AND slot < ? AND is_wanted = 1 AND state <> 'pending' ORDER BY slot DESC LIMIT 2";
  return (await selectRuns(queries, where, jobId, before)).filter(hasSlot);
}

/** The runs whose slots lie from an instant on, and were moved to before it. */
export async function readMovedBefore(
  queries: Queries,
  jobId: string,
  instant: number,
): Promise<RunOfSlot[]> {
  const where = 'job_id = ? AND slot >= ? AND due < ?';
  return (await selectRuns(queries, where, jobId, instant, instant)).filter(hasSlot);
}

/** The last run that passed, of the slots before an own instant. */
export async function findLastPassed(queries: Queries, jobId: string, before: number) {
  const where = "job_id = ? AND slot < ? AND state = 'passed' ORDER BY slot DESC LIMIT 1";
  return (await selectRuns(queries, where, jobId, before)).find(hasSlot);
}

/** The first run whose slots are wanted, from an own instant on. */
export async function findFirstWanted(queries: Queries, jobId: string, from = 0) {
  const where = 'job_id = ? AND slot >= ? AND is_wanted = 1 ORDER BY slot LIMIT 1';
  return (await selectRuns(queries, where, jobId, from)).find(hasSlot);
}

/** A run with parameters of its own did only a part of the job's work, and does not count. */
export async function findLastExtraPass(queries: Queries, jobId: string): Promise<Run | undefined> {
  // Only the key `params` can look like this: JSON escapes the quotes of a text, and a result holds only numbers.
  const withoutParams = `data NOT LIKE '%"params":{%'`;
  const where = `job_id = ? AND slot IS NULL AND state = 'passed' AND ${withoutParams} ORDER BY due DESC LIMIT 1`;
  return (await selectRuns(queries, where, jobId))[0];
}

/** It goes to the top of the history. */
export async function insertRun(tx: Queries, run: Run, filing: Filing): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_job_runs', rowOf(run, filing));
}

/** For a change that leaves its result as it is, and so its place in the history. */
export async function updateRun(tx: Queries, run: Run): Promise<void> {
  const columns = stateColumnsOf(run);
  const assignments = Object.keys(columns).map((column) => `${column} = ?`);
  await tx.run(
    `UPDATE dispatch_job_runs SET ${assignments} WHERE run_id = ?`,
    ...Object.values(columns),
    run.runId,
  );
}

export async function deleteRun(tx: Queries, { runId }: Run): Promise<void> {
  await tx.run('DELETE FROM dispatch_job_runs WHERE run_id = ?', runId);
}

/** Keeps the run's stored result in the history, before the run gets another. */
export async function keepAttempt(tx: Queries, { runId }: Run): Promise<void> {
  const columns = 'id, run_id, job_id, first_slot, due, outcome, filed_at, data';
  await tx.run(
    `INSERT INTO dispatch_attempts (${columns})
     SELECT ${columns} FROM dispatch_job_runs WHERE run_id = ? AND outcome IS NOT NULL`,
    runId,
  );
}

export function rowOf(run: Run, { now, history }: Filing): Record<string, Value> {
  const outcome = history ? run.result?.outcome : undefined;
  return {
    run_id: run.runId,
    job_id: run.jobId,
    outcome: outcome ?? null,
    filed_at: now,
    ...stateColumnsOf(run),
  };
}

export function fromRow({ run_id, job_id, state, problem, problem_since, has_failed, data }: RunRow): Run {
  // Filled in, and not spread into a new object, which makes each later use of a run several times slower.
  const run: Run = JSON.parse(data);
  run.runId = run_id;
  run.jobId = job_id;
  run.state = state;
  run.hasFailed = has_failed === 1 || undefined;
  if (problem) run.problem = { status: problem, since: problem_since ?? 0 };
  return run;
}

function stateColumnsOf(run: Run): Record<string, Value> {
  const { state, problem, hasFailed } = run;
  // These have columns of their own. Naming each is much faster than to take them out.
  const data = {
    ...run,
    runId: undefined,
    jobId: undefined,
    state: undefined,
    problem: undefined,
    hasFailed: undefined,
  };
  const isActive = state === 'running' || awaitsCall(run) || run.receipt !== undefined;
  return {
    slot: run.slot?.at ?? null,
    first_slot: run.firstAt ?? null,
    due: dueOf(run),
    slots: run.count,
    state,
    is_wanted: Number(run.isWanted),
    is_active: isActive ? 1 : null,
    is_missed: Number(hasSlot(run) && settledState(run) === 'missed'),
    has_failed: Number(hasFailed ?? false),
    problem: problem?.status ?? null,
    problem_since: problem?.since ?? null,
    data: JSON.stringify(data),
  };
}
