/** The history. */
import type { Outcome } from '../../record/reasons.ts';
import type { StoredRecord } from '../../record/record.ts';
import { first, type Queries, type Value, write } from '../engine/sql.ts';
import { fromData, RECORD_COLUMNS, type RecordFields, toData } from './record-data.ts';

export interface RunFilter {
  /** A job's id. */
  job?: string | undefined;
  outcome?: Outcome | undefined;
  since?: number | undefined;
  /** The `cursor` of the page before. */
  before?: number | undefined;
  limit: number;
}

export interface RunPage {
  runs: StoredRecord[];
  /** Null on the last page. */
  cursor: number | null;
}

export interface TimelineCell {
  job_name: string;
  /** Counted from the start of the timeline. */
  bucket: number;
  outcome: Outcome;
  count: number;
}

interface Row extends Omit<RecordFields, 'should_run'> {
  id: number;
  schedule: string;
  cause: string | null;
  should_run: number;
  details: string | null;
}

const SELECT = `SELECT id, schedule, cause, ${RECORD_COLUMNS.map((column) => `\`${column}\``).join(', ')},
  (SELECT data FROM dispatch_run_details d WHERE d.run_id = r.run_id) AS details FROM dispatch_runs r`;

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
  { job, outcome, since, before, limit }: RunFilter,
): Promise<RunPage> {
  const conditions: [string, Value | undefined][] = [
    ['job_name = ?', job],
    ['outcome = ?', outcome],
    // The sum keeps the engine walking an index in id order, which ends as soon as the page is full.
    ['filed_at + 0 >= ?', since],
    ['id >= ?', since === undefined ? undefined : await firstIdSince(queries, since)],
    ['id < ?', before],
  ];
  const given = conditions.filter((condition): condition is [string, Value] => condition[1] !== undefined);
  const where = ['1 = 1', ...given.map(([text]) => text)].join(' AND ');
  const rows = await queries.all<Row>(
    `${SELECT} WHERE ${where} ORDER BY id DESC LIMIT ?`,
    ...[...given.map(([, value]) => value), limit + 1],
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

/** How many records of each job and outcome fall into each `step` of a span. */
export async function countRuns(queries: Queries, from: number, until: number, step: number) {
  // A slot that moved has another date than its record, and counts when it was judged.
  const offset = 'CASE WHEN SUBSTR(scheduled_at, 1, 10) = `date` THEN slot ELSE filed_at END - ?';
  const rows = await queries.all<Omit<TimelineCell, 'bucket'> & { start: number }>(
    `SELECT job_name, (${offset}) - (${offset}) % ? AS start, outcome, COUNT(*) AS count FROM dispatch_runs
     WHERE filed_at >= ? AND filed_at < ? AND ${offset} >= 0 GROUP BY 1, 2, 3`,
    ...[from, from, step, from, until, from],
  );
  return rows.map(({ start, ...cell }): TimelineCell => ({ ...cell, bucket: start / step }));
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
