/** Slots that should have run and did not. Each row commits with the record that stands for them. */

import { CLOCK_TOLERANCE, type MissedRecord } from '../../record/job-state.ts';
import type { StoredRecord } from '../../record/record.ts';
import { among, type Queries, write } from '../engine/sql.ts';

type Row = Pick<MissedRecord, 'reason' | 'cause'> &
  Record<'job_name' | 'run_id', string> &
  Record<'id' | 'first_slot' | 'slot' | 'due' | 'slots', number>;

export async function noteMissed(
  tx: Queries,
  missed: MissedRecord,
  { now, alerts }: { now: number; alerts: boolean },
): Promise<void> {
  const { jobId, slot, firstAt, count, runId, reason, cause } = missed;
  await write(tx, 'INSERT', 'dispatch_missed', {
    ...{ job_name: jobId, first_slot: firstAt, slot: slot.at, due: slot.due, slots: count },
    ...{ run_id: runId, reason, cause, noted_at: now, unseen: Number(alerts) },
  });
}

/** For slots after an own instant that are going to be judged again. One that is claimed will not be. */
export async function retractMissed(tx: Queries, job: string, after: number): Promise<void> {
  // A backfill may have claimed some of a span. Those get rows of their own, which the deletion spares.
  await tx.run(
    `INSERT INTO dispatch_missed (job_name, first_slot, slot, due, slots, run_id, reason, cause, noted_at, unseen)
     SELECT m.job_name, c.slot, c.slot, c.slot, 1, m.run_id, m.reason, m.cause, m.noted_at, m.unseen
     FROM dispatch_missed m JOIN dispatch_claims c ON c.job_name = m.job_name AND c.slot BETWEEN m.first_slot AND m.slot
     WHERE m.job_name = ? AND m.first_slot > ? AND m.slots > 1`,
    ...[job, after],
  );
  await tx.run(
    `DELETE FROM dispatch_missed WHERE job_name = ? AND first_slot > ? AND (slots > 1 OR NOT EXISTS
     (SELECT 1 FROM dispatch_claims c WHERE c.job_name = ? AND c.slot = dispatch_missed.slot))`,
    ...[job, after, job],
  );
}

/**
 * Each job's latest whose time has come, by job id. It probes the index once for each job, however many rows an
 * outage has left.
 */
export async function readLatestMissed(queries: Queries, now: number): Promise<Map<string, MissedRecord>> {
  const rows = await queries.all<Row>(
    `SELECT m.* FROM dispatch_cursors k CROSS JOIN dispatch_missed m
     WHERE m.id = (SELECT id FROM dispatch_missed WHERE job_name = k.job_name AND due <= ? ORDER BY due DESC LIMIT 1)`,
    now + CLOCK_TOLERANCE,
  );
  return new Map(rows.map((row) => [row.job_name, fromRow(row)]));
}

/** A job's `latest` together with those before it that were due after an instant, as far as 1,000 rows go. */
export async function withEarlierMissed(
  queries: Queries,
  latest: MissedRecord,
  after: number,
): Promise<MissedRecord> {
  const rows = await queries.all<Row>(
    'SELECT * FROM dispatch_missed WHERE job_name = ? AND due > ? AND due <= ? ORDER BY due DESC LIMIT 1000',
    ...[latest.jobId, after, latest.slot.due],
  );
  return fromRows(rows.reverse()) ?? latest;
}

/** Those that a record stands for. */
export async function findMissed(
  queries: Queries,
  { jobId, runId, slot, firstAt }: StoredRecord,
): Promise<MissedRecord | undefined> {
  if (!slot) return undefined;
  const rows = await queries.all<Row>(
    'SELECT * FROM dispatch_missed WHERE job_name = ? AND due BETWEEN ? AND ? AND run_id = ? ORDER BY due',
    ...[jobId, Math.min(firstAt ?? slot.due, slot.due), slot.due, runId],
  );
  // A record that was continued has a row for each time.
  return fromRows(rows);
}

/** Those whose last was due from an instant on: of some jobs, or else of all. */
export async function missedSince(queries: Queries, from: number, jobs?: string[]): Promise<MissedRecord[]> {
  const text = `SELECT * FROM dispatch_missed WHERE due >= ? AND ${among('job_name', jobs)}`;
  return (await queries.all<Row>(text, from, ...(jobs ?? []))).map(fromRow);
}

/** Those that the alerts have not yet taken, oldest first. */
export async function readUnseenMissed(queries: Queries): Promise<(MissedRecord & { id: number })[]> {
  const rows = await queries.all<Row>('SELECT * FROM dispatch_missed WHERE unseen = 1 ORDER BY id');
  return rows.map((row) => ({ ...fromRow(row), id: row.id }));
}

export async function markMissedSeen(tx: Queries, ids: number[]): Promise<void> {
  for (const id of ids) await tx.run('UPDATE dispatch_missed SET unseen = 0 WHERE id = ?', id);
}

/** Several, oldest first, as one with the cause of the last. */
function fromRows(rows: Row[]): MissedRecord | undefined {
  const [first, last] = [rows[0], rows.at(-1)];
  const slots = rows.reduce((sum, row) => sum + row.slots, 0);
  return first && last && fromRow({ ...last, first_slot: first.first_slot, slots });
}

function fromRow({ job_name, run_id, first_slot, slot, due, slots, reason, cause }: Row): MissedRecord {
  return {
    jobId: job_name,
    runId: run_id,
    slot: { at: slot, due },
    firstAt: first_slot,
    count: slots,
    reason,
    cause,
  };
}

/** For a slot whose request arrived after all. */
export async function retractMissedRun(tx: Queries, job: string, runId: string): Promise<void> {
  await tx.run('DELETE FROM dispatch_missed WHERE job_name = ? AND run_id = ?', job, runId);
}
