import { first, type Queries, write } from '../engine/sql.ts';

/** The primary key is the last line of defence: a second claim on a slot cannot commit. */
export async function claimSlot(tx: Queries, job: string, at: number): Promise<void> {
  await write(tx, 'INSERT', 'dispatch_claims', { job_name: job, slot: at });
}

export async function isClaimed(queries: Queries, job: string, at: number): Promise<boolean> {
  return Boolean(
    await first(queries, 'SELECT 1 FROM dispatch_claims WHERE job_name = ? AND slot = ?', job, at),
  );
}
