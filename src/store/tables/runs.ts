/** The history. */
import { timetableThen } from '../../plan/cursor.ts';
import type { Outcome, RunRecord, StoredRecord } from '../../record/record.ts';
import { countSlots, previousSlot } from '../../schedule/slots.ts';
import { dateAt, formatInstant } from '../../time/zone.ts';
import { first, type Queries, type Value, write } from '../engine/sql.ts';

export interface RunFilter {
  job?: string | undefined;
  outcome?: Outcome | undefined;
  since?: number | undefined;
  /** The `cursor` of the page before. */
  before?: number | undefined;
  limit: number;
}

export interface RunPage {
  runs: RunRecord[];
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

type Row = Omit<RunRecord, 'should_run'> & {
  id: number;
  filed_at: number;
  slot: number | null;
  schedule: string;
  cause: string | null;
  should_run: number;
};

/** With fewer records than this since a time, they are found through that time's index. */
const FEW = 2000;

/** A record that continues an earlier one takes its place, and becomes the newest. */
export async function fileRun(
  tx: Queries,
  { record, schedule, cause }: StoredRecord,
  now: number,
): Promise<void> {
  const slot = record.scheduled_at === null ? null : Date.parse(record.scheduled_at);
  const row = { filed_at: now, slot, schedule, cause, ...record, should_run: Number(record.should_run) };
  await write(tx, 'REPLACE', 'dispatch_runs', row);
}

/** Newest first, by the order of filing and not by the clock, which may once have been wrong. */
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
    `SELECT * FROM dispatch_runs WHERE ${where} ORDER BY id DESC LIMIT ?`,
    ...[...given.map(([, value]) => value), limit + 1],
  );
  const page = rows.slice(0, limit);
  return {
    runs: page.map((row) => toStoredRecord(row).record),
    cursor: rows.length > limit ? (page.at(-1)?.id ?? null) : null,
  };
}

/** The record of a slot in a span, or of a run of slots that overlaps it. */
export async function findRun(
  queries: Queries,
  job: string,
  from: number,
  upTo: number,
): Promise<StoredRecord | undefined> {
  const row = await first<Row>(
    queries,
    'SELECT * FROM dispatch_runs WHERE job_name = ? AND slot >= ? ORDER BY slot LIMIT 1',
    ...[job, from],
  );
  return row && Date.parse(row.first_scheduled_at ?? row.scheduled_at ?? '') <= upTo
    ? toStoredRecord(row)
    : undefined;
}

/** The last record of a slot before an instant. */
export async function findRunBefore(
  queries: Queries,
  job: string,
  instant: number,
): Promise<StoredRecord | undefined> {
  const row = await first<Row>(
    queries,
    'SELECT * FROM dispatch_runs WHERE job_name = ? AND slot < ? ORDER BY slot DESC LIMIT 1',
    ...[job, instant],
  );
  return row && toStoredRecord(row);
}

/**
 * A tick under a clock that had leapt ahead called every slot in between a misfire. Those after `instant`
 * are still to come and will get their own records, so they are taken out.
 */
export async function retractMisfires(tx: Queries, job: string, instant: number, now: number): Promise<void> {
  const ahead = "FROM dispatch_runs WHERE job_name = ? AND slot > ? AND reason = 'misfire'";
  const rows = await tx.all<Row>(`SELECT * ${ahead}`, job, instant);
  await tx.run(`DELETE ${ahead}`, job, instant);
  for (const stored of rows.map(toStoredRecord)) {
    const { record } = stored;
    const [timetable, before] = [timetableThen(stored), Date.parse(record.first_scheduled_at ?? '') - 1];
    const last = previousSlot(timetable, instant, before);
    if (last === undefined) continue;
    const kept = {
      scheduled_at: formatInstant(last, record.timezone),
      finished_at: formatInstant(now, record.timezone),
      date: dateAt(last, record.timezone),
      slots: countSlots(timetable, before, last),
    };
    await fileRun(tx, { ...stored, record: { ...record, ...kept } }, now);
  }
}

/** How many records of each job and outcome fall into each `step` of a span. */
export async function countRuns(queries: Queries, from: number, until: number, step: number) {
  const offset = 'COALESCE(slot, filed_at) - ?';
  const rows = await queries.all<Omit<TimelineCell, 'bucket'> & { start: number }>(
    `SELECT job_name, (${offset}) - (${offset}) % ? AS start, outcome, COUNT(*) AS count FROM dispatch_runs
     WHERE filed_at >= ? AND filed_at < ? AND ${offset} >= 0 GROUP BY 1, 2, 3`,
    ...[from, from, step, from, until, from],
  );
  return rows.map(({ start, ...cell }): TimelineCell => ({ ...cell, bucket: start / step }));
}

async function firstIdSince(queries: Queries, since: number): Promise<number | undefined> {
  const found = await first<{ id: number | null; count: number }>(
    queries,
    'SELECT MIN(id) AS id, COUNT(*) AS count FROM (SELECT id FROM dispatch_runs WHERE filed_at >= ? LIMIT ?) recent',
    ...[since, FEW],
  );
  return found && found.count < FEW ? (found.id ?? Number.MAX_SAFE_INTEGER) : undefined;
}

function toStoredRecord({ id, filed_at, slot, schedule, cause, ...record }: Row): StoredRecord {
  return { record: { ...record, should_run: record.should_run === 1 }, schedule, cause };
}
