import { DAY, floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { first, marks, type Queries, type Sql, type Value } from './engine/sql.ts';
import { lastTick } from './tables/ticks.ts';

const BATCH = 200;
const CLAIMS_KEPT = 100;
const JOBS_PER_TICK = 20;

/** A job's latest missed slot is kept, since `job-missed` may stand for longer than the history lasts. */
const HAS_LATER = 'EXISTS (SELECT 1 FROM dispatch_missed m WHERE m.job_name = t.job_name AND m.due > t.due)';

/** Each table, the time that dates its rows, and a key to delete them by. The audit trail is never pruned. */
const TABLES: [table: string, time: string, key: string, condition?: string][] = [
  ['dispatch_runs', 'filed_at', 'id'],
  ['dispatch_run_details', 'filed_at', 'run_id'],
  ['dispatch_gaps', 'judged_at', 'id'],
  ['dispatch_passings', 'noted_at', 'id'],
  ['dispatch_unsettled', 'claimed_at', 'call_key'],
  ['dispatch_ticks', 'minute', 'minute'],
  ['dispatch_periods', 'ends_at', 'id'],
  ['dispatch_pauses', 'ends_at', 'id'],
  ['dispatch_alerts', 'at', 'id'],
  ['dispatch_notices', 'at', 'id'],
  ['dispatch_missed', 'noted_at', 'id', HAS_LATER],
];

/** Deletes a bounded amount of what is older than `retention`: a batch, and as much as the tick `added`. */
export async function prune(sql: Sql, now: number, retention: number, added: number): Promise<void> {
  const believed = await believedTime(sql, now);
  if (believed === undefined) return;
  const cutoff = believed - retention;
  await sql.transaction(async (tx) => {
    for (const [table, time, key, condition = '1 = 1'] of TABLES) {
      const rows = await tx.all<{ old: Value }>(
        `SELECT ${key} AS old FROM ${table} t WHERE ${time} < ? AND ${condition} ORDER BY ${time} LIMIT ?`,
        ...[cutoff, BATCH + Math.min(added, 20_000)],
      );
      const keys = rows.map(({ old }) => old);
      if (keys.length > 0) await tx.run(`DELETE FROM ${table} WHERE ${key} IN (${marks(keys)})`, ...keys);
    }
    await pruneClaims(tx, now, cutoff);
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
async function pruneClaims(tx: Queries, now: number, cutoff: number): Promise<void> {
  const jobs = await first<{ count: number }>(tx, 'SELECT COUNT(*) AS count FROM dispatch_cursors');
  const turn = Math.floor(now / MINUTE) % Math.max(1, Math.ceil((jobs?.count ?? 0) / JOBS_PER_TICK));
  const names = await tx.all<{ job_name: string }>(
    'SELECT job_name FROM dispatch_cursors ORDER BY job_name LIMIT ? OFFSET ?',
    ...[JOBS_PER_TICK, turn * JOBS_PER_TICK],
  );
  const nthSlot = async (job: string, order: 'ASC' | 'DESC', offset: number) => {
    const text = `SELECT slot FROM dispatch_claims WHERE job_name = ? ORDER BY slot ${order} LIMIT 1 OFFSET ?`;
    return (await first<{ slot: number }>(tx, text, job, offset))?.slot;
  };
  for (const { job_name: job } of names) {
    if (((await nthSlot(job, 'ASC', 0)) ?? cutoff) >= cutoff) continue;
    const oldestKept = (await nthSlot(job, 'DESC', CLAIMS_KEPT - 1)) ?? 0;
    const endOfBatch = (await nthSlot(job, 'ASC', 5 * BATCH)) ?? cutoff;
    await tx.run(
      'DELETE FROM dispatch_claims WHERE job_name = ? AND slot < ?',
      job,
      Math.min(cutoff, oldestKept, endOfBatch),
    );
  }
}
