import { among, first, type Queries, write } from '../engine/sql.ts';

/** The primary key is the last line of defence: a second claim on a slot cannot commit. */
export async function claimSlot(tx: Queries, job: string, at: number): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_claims', { job_name: job, slot: at });
}

export async function isClaimed(queries: Queries, job: string, at: number): Promise<boolean> {
  return Boolean(
    await first(queries, 'SELECT 1 FROM dispatch_claims WHERE job_name = ? AND slot = ?', job, at),
  );
}

/** All of a job's claims, oldest first. */
export async function claimsOf(queries: Queries, job: string): Promise<number[]> {
  const rows = await queries.all<{ slot: number }>(
    'SELECT slot FROM dispatch_claims WHERE job_name = ? ORDER BY slot',
    job,
  );
  return rows.map(({ slot }) => slot);
}

/** Each job's claims from its cursor on, or from `since` if that is earlier. Oldest first. */
export async function claimsFromCursors(queries: Queries, since: number, jobs?: string[]) {
  const judged = 'COALESCE(d.up_to, k.at)';
  const rows = await queries.all<{ job_name: string; slot: number }>(
    `SELECT k.job_name, c.slot FROM dispatch_cursors k
     LEFT JOIN dispatch_cursor_details d ON d.job_name = k.job_name AND d.at = k.at CROSS JOIN dispatch_claims c
     WHERE c.job_name = k.job_name AND c.slot >= CASE WHEN ${judged} < ? THEN ${judged} ELSE ? END
       AND ${among('k.job_name', jobs)}`,
    ...[since, since, ...(jobs ?? [])],
  );
  return rows.sort((a, b) => a.slot - b.slot);
}
