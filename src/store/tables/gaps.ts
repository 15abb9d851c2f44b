/** Where a cursor jumped. If the clock comes back into such a gap, it had leapt ahead, and the jump is undone. */
import { CLOCK_TOLERANCE, type Cursor, type Gap } from '../../record/job-state.ts';
import { HOUR } from '../../time/duration.ts';
import { first, type Queries, write } from '../engine/sql.ts';

export async function noteGap(tx: Queries, job: string, from: Cursor, now: number): Promise<void> {
  const row = { job_name: job, starts_at: from.at, judged_at: now, data: JSON.stringify(from) };
  await write(tx, 'INSERT', 'dispatch_gaps', row);
}

/** For each job, the oldest gap that `now` lies in, or so little before that the job can wait for its start. */
export async function gapsAround(queries: Queries, now: number): Promise<Map<string, Gap>> {
  const rows = await queries.all<{ job_name: string; judged_at: number; data: string }>(
    'SELECT job_name, judged_at, data FROM dispatch_gaps WHERE judged_at > ? AND starts_at <= ? ORDER BY id + 0 DESC',
    ...[now + CLOCK_TOLERANCE, now + HOUR],
  );
  return new Map(rows.map((row) => [row.job_name, { from: JSON.parse(row.data), judgedAt: row.judged_at }]));
}

export async function hasGap(queries: Queries, job: string, { judgedAt }: Gap): Promise<boolean> {
  const text = 'SELECT 1 FROM dispatch_gaps WHERE job_name = ? AND judged_at = ?';
  return Boolean(await first(queries, text, job, judgedAt));
}

export async function deleteGaps(tx: Queries, job: string, from: number): Promise<void> {
  await tx.run('DELETE FROM dispatch_gaps WHERE job_name = ? AND starts_at >= ?', job, from);
}
