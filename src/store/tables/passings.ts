/** When the jobs that others wait for have passed. It is kept apart from the history, which may be off. */
import { type Passing, passingOf } from '../../record/job-state.ts';
import type { StoredRecord } from '../../record/record.ts';
import { type Queries, write } from '../engine/sql.ts';
import { readResult } from './results.ts';

export async function notePassing(tx: Queries, record: StoredRecord, now: number): Promise<void> {
  const { at, due } = passingOf(record);
  await write(tx, 'INSERT', 'dispatch_passings', { job_name: record.jobId, slot: at, due, noted_at: now });
}

/** Those from an instant on, and the last two before it: one may be a manual run, or have moved since. */
export async function readPassings(queries: Queries, job: string, since: number): Promise<Passing[]> {
  const earlier =
    'SELECT due FROM dispatch_passings WHERE job_name = ? AND due < ? ORDER BY due DESC LIMIT 1 OFFSET 1';
  const passings = await queries.all<Passing>(
    `SELECT slot AS at, due FROM dispatch_passings WHERE job_name = ? AND due >= COALESCE((${earlier}), 0)`,
    ...[job, job, since],
  );
  // A job that nothing waited for until now has no rows, and old rows are pruned.
  const latest = (await readResult(queries, job))?.latest;
  return latest?.outcome === 'PASS' ? [...passings, passingOf(latest)] : passings;
}
