/** The history: each run's latest result, and the results of its earlier attempts. */
import type { Outcome } from '../../record/reasons.ts';
import { hasResult, type RunWithResult } from '../../record/run.ts';
import { among, first, type Queries, type Value } from '../engine/sql.ts';
import { fromRow, RUN_COLUMNS, type RunRow } from './runs.ts';

export interface HistoryFilter {
  /** A job's id. */
  job?: string | undefined;
  /** The ids of several jobs. */
  jobs?: string[] | undefined;
  runId?: string | undefined;
  outcome?: Outcome | undefined;
  /** When it was written. Both ends are included. */
  since?: number | undefined;
  until?: number | undefined;
  /** These two go by when its slots were due, which after an outage is long before it was written. */
  dueFrom?: number | undefined;
  dueBefore?: number | undefined;
  /** The `cursor` of the page before. */
  before?: number | undefined;
  limit: number;
}

export interface HistoryPage {
  /** Each has one of its run's results, and the state that the run has now. */
  runs: RunWithResult[];
  /** Null on the last page. */
  cursor: number | null;
}

/** Where a record stands in the order of due times. */
export interface Place {
  due: number;
  id: number;
}

type Row = RunRow & Place;
type Condition = [text: string, ...values: Value[]];

const SOURCES = [
  { table: 'dispatch_job_runs', columns: RUN_COLUMNS },
  {
    table: 'dispatch_attempts',
    columns:
      'run_id, job_id, data, (SELECT state FROM dispatch_job_runs r WHERE r.run_id = t.run_id) AS state',
  },
];

/** With fewer records than this since a time, they are found through that time's index. */
const FEW = 2000;

/** So many records of old slots may have been written lately without slowing the search by due time. */
const SPARE = 100;

/** Newest first, by the order of writing and not by the clock, which may once have been wrong. */
export async function listHistory(queries: Queries, filter: HistoryFilter): Promise<HistoryPage> {
  const rows: Row[] = [];
  for (const { table, columns } of SOURCES) {
    const conditions = await conditionsOf(queries, table, filter);
    rows.push(...(await select<Row>(queries, table, columns, conditions, 'id DESC', filter.limit + 1)));
  }
  const page = rows.sort((a, b) => b.id - a.id).slice(0, filter.limit);
  const cursor = rows.length > filter.limit ? (page.at(-1)?.id ?? null) : null;
  return { runs: page.map(fromRow).filter(hasResult), cursor };
}

/** The latest due first. `below` is the `next` of the page before. */
export async function listHistoryByDue(queries: Queries, filter: HistoryFilter, below?: Place) {
  const count = filter.limit + 1;
  const rows: Row[] = [];
  for (const { table, columns } of SOURCES) {
    const conditions = await conditionsOf(queries, table, filter);
    if (below) conditions.push(['(due < ? OR due = ? AND id < ?)', below.due, below.due, below.id]);
    conditions.push(...(await boundsOfLatestDue(queries, table, conditions, count)));
    rows.push(...(await select<Row>(queries, table, columns, conditions, 'due DESC, id DESC', count)));
  }
  const page = rows.sort((a, b) => b.due - a.due || b.id - a.id).slice(0, filter.limit);
  const next: Place | undefined = rows.length > filter.limit ? page.at(-1) : undefined;
  return { runs: page.map(fromRow).filter(hasResult), next };
}

/**
 * An index of due times would slow every claim. The records that were written last show how far back the latest
 * `count` can lie, and since no record is written before it is due, only those written since then are sorted.
 */
async function boundsOfLatestDue(queries: Queries, table: string, conditions: Condition[], count: number) {
  const lately = await select<Place>(queries, table, 'job_id', conditions, 'id DESC', count + SPARE);
  const bounds: Condition[] = [];
  const earliest = lately.sort((a, b) => b.due - a.due)[count - 1];
  if (!earliest || lately.length < count + SPARE) return bounds;
  const text = `SELECT MIN(id + 0) AS id FROM ${table} WHERE filed_at >= ?`;
  const since = await first<{ id: number | null }>(queries, text, earliest.due);
  bounds.push(['due >= ?', earliest.due]);
  bounds.push(['id >= ?', Math.min(since?.id ?? Infinity, ...lately.map(({ id }) => id))]);
  return bounds;
}

async function conditionsOf(queries: Queries, table: string, filter: HistoryFilter): Promise<Condition[]> {
  const { job, jobs, runId, outcome, dueFrom, dueBefore, before } = filter;
  // No record is written before it is due.
  const since = dueFrom === undefined ? filter.since : Math.max(dueFrom, filter.since ?? 0);
  const optional: [string, Value | undefined][] = [
    ['job_id = ?', job],
    ['run_id = ?', runId],
    ['outcome = ?', outcome],
    // `+ 0` keeps the engine off this column's index. It walks in id order instead, and stops when the page is full.
    ['filed_at + 0 >= ?', since],
    ['filed_at + 0 <= ?', filter.until],
    ['id >= ?', since === undefined ? undefined : await firstIdSince(queries, table, since)],
    ['id < ?', before],
    ['due >= ?', dueFrom],
    ['COALESCE(first_slot, due) < ?', dueBefore],
  ];
  return [
    ['LENGTH(outcome) > 0'],
    [among('job_id', jobs), ...(jobs ?? [])],
    ...optional.filter((condition): condition is [string, Value] => condition[1] !== undefined),
  ];
}

function select<Found>(
  queries: Queries,
  table: string,
  columns: string,
  conditions: Condition[],
  order: string,
  limit: number,
): Promise<Found[]> {
  const where = conditions.map(([text]) => text).join(' AND ');
  return queries.all<Found>(
    `SELECT id, due, ${columns} FROM ${table} t WHERE ${where} ORDER BY ${order} LIMIT ?`,
    ...conditions.flatMap(([, ...values]) => values),
    limit,
  );
}

async function firstIdSince(queries: Queries, table: string, since: number): Promise<number | undefined> {
  const found = await first<{ id: number | null; count: number }>(
    queries,
    `SELECT MIN(id) AS id, COUNT(*) AS count FROM (SELECT id FROM ${table} WHERE filed_at >= ? LIMIT ?) recent`,
    since,
    FEW,
  );
  return found && found.count < FEW ? (found.id ?? Number.MAX_SAFE_INTEGER) : undefined;
}
