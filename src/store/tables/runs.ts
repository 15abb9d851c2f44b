/** The history. */

import type { Outcome } from '../../record/reasons.ts';
import type { StoredRecord } from '../../record/record.ts';
import { formatInstant } from '../../time/zone.ts';
import { first, type Queries, type Value, write } from '../engine/sql.ts';
import { fromData, RECORD_COLUMNS, type RecordFields, toData } from './record-data.ts';

export interface RunFilter {
  /** A job's id. */
  job?: string | undefined;
  outcome?: Outcome | undefined;
  /** When it was written. */
  since?: number | undefined;
  /** These two go by when its slots were due, which after an outage is long before that. */
  dueFrom?: number | undefined;
  /** The time of a record's first slot is kept as text, so it can only be compared in the `zones` that are named. */
  dueBefore?: { until: number; zones: Set<string> } | undefined;
  /** The `cursor` of the page before. */
  before?: number | undefined;
  limit: number;
}

export interface RunPage {
  runs: StoredRecord[];
  /** Null on the last page. */
  cursor: number | null;
}

type Condition = [text: string, ...values: Value[]];

interface Row extends Omit<RecordFields, 'should_run'> {
  id: number;
  schedule: string;
  cause: string | null;
  should_run: number;
  details: string | null;
}

const SELECT = `SELECT id, schedule, cause, ${RECORD_COLUMNS.map((column) => `\`${column}\``).join(', ')},
  (SELECT data FROM dispatch_run_details d WHERE d.run_id = r.run_id) AS details FROM dispatch_runs r`;

/** When the last slot of the record `r` was due, or a manual run was made. Only a slot that moved has another date. */
export const DUE = `CASE WHEN r.date = SUBSTR(scheduled_at, 1, 10) THEN slot ELSE COALESCE(
  (SELECT CAST(JSON_EXTRACT(data, '$.due') AS SIGNED) FROM dispatch_run_details d WHERE d.run_id = r.run_id),
  slot, filed_at) END`;

/** With fewer records than this since a time, they are found through that time's index. */
const FEW = 2000;

/** A record that continues an earlier one takes its place, and becomes the newest. */
export async function writeRun(tx: Queries, stored: StoredRecord, now: number): Promise<void> {
  const { record, schedule, cause, details } = toData(stored);
  const row = { filed_at: now, slot: stored.slot?.at ?? null, schedule, cause, ...record };
  await write(tx, 'REPLACE', 'dispatch_runs', { ...row, should_run: Number(record.should_run) });
  if (details) {
    const data = JSON.stringify(details);
    await write(tx, 'REPLACE', 'dispatch_run_details', { run_id: stored.runId, filed_at: now, data });
  } else if (stored.startedAt !== null) {
    await tx.run('DELETE FROM dispatch_run_details WHERE run_id = ?', stored.runId);
  }
}

/** Newest first, by the order of writing and not by the clock, which may once have been wrong. */
export async function listRuns(
  queries: Queries,
  { job, outcome, dueFrom, dueBefore, before, limit, ...filter }: RunFilter,
): Promise<RunPage> {
  // No record is written before it is due.
  const since = dueFrom === undefined ? filter.since : Math.max(dueFrom, filter.since ?? 0);
  const conditions: [string, ...(Value | undefined)[]][] = [
    ['job_name = ?', job],
    ['outcome = ?', outcome],
    // The sum keeps the engine walking an index in id order, which ends as soon as the page is full.
    ['filed_at + 0 >= ?', since],
    ['id >= ?', since === undefined ? undefined : await firstIdSince(queries, since)],
    ['id < ?', before],
    [`${DUE} >= ?`, dueFrom],
    ...(dueBefore ? [beginsBefore(dueBefore.until, [...dueBefore.zones])] : []),
  ];
  const given = conditions.filter((condition): condition is Condition => condition[1] !== undefined);
  const where = ['1 = 1', ...given.map(([text]) => text)].join(' AND ');
  const rows = await queries.all<Row>(
    `${SELECT} WHERE ${where} ORDER BY id DESC LIMIT ?`,
    ...[...given.flatMap(([, ...values]) => values), limit + 1],
  );
  const page = rows.slice(0, limit);
  return { runs: page.map(fromRow), cursor: rows.length > limit ? (page.at(-1)?.id ?? null) : null };
}

/** The record of a slot in a span, or of a run of slots that overlaps it. */
export async function findRun(queries: Queries, job: string, from: number, upTo: number) {
  const [record] = await selectRuns(queries, 'job_name = ? AND slot >= ? ORDER BY slot LIMIT 1', job, from);
  return record?.slot && (record.firstAt ?? record.slot.at) <= upTo ? record : undefined;
}

/** The last record of a slot before an instant. */
export async function findRunBefore(queries: Queries, job: string, instant: number) {
  return (await selectRuns(queries, 'job_name = ? AND slot < ? ORDER BY slot DESC LIMIT 1', job, instant))[0];
}

function beginsBefore(until: number, zones: string[]): Condition {
  const several = ' OR (slots > 1 AND timezone = ? AND first_scheduled_at < ?)'.repeat(zones.length);
  return [`(${DUE} < ?${several})`, until, ...zones.flatMap((zone) => [zone, formatInstant(until, zone)])];
}

export async function selectRuns(
  queries: Queries,
  where: string,
  ...values: Value[]
): Promise<StoredRecord[]> {
  return (await queries.all<Row>(`${SELECT} WHERE ${where}`, ...values)).map(fromRow);
}

async function firstIdSince(queries: Queries, since: number): Promise<number | undefined> {
  const found = await first<{ id: number | null; count: number }>(
    queries,
    'SELECT MIN(id) AS id, COUNT(*) AS count FROM (SELECT id FROM dispatch_runs WHERE filed_at >= ? LIMIT ?) recent',
    ...[since, FEW],
  );
  return found && found.count < FEW ? (found.id ?? Number.MAX_SAFE_INTEGER) : undefined;
}

function fromRow(row: Row): StoredRecord {
  const { schedule, cause, details } = row;
  const record = { ...row, should_run: row.should_run === 1 };
  return fromData({ record, schedule, cause, details: details === null ? undefined : JSON.parse(details) });
}
