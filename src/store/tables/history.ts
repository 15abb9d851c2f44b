/** The history: each run's latest result, and the results of its earlier attempts. */
import type { Outcome } from '../../record/reasons.ts';
import { hasResult, type RunWithResult } from '../../record/run.ts';
import { first, type Queries, type Value } from '../engine/sql.ts';
import { fromRow, RUN_COLUMNS, type RunRow } from './runs.ts';

export interface HistoryFilter {
  /** A job's id. */
  job?: string | undefined;
  outcome?: Outcome | undefined;
  /** When it was written. */
  since?: number | undefined;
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

type Row = RunRow & { id: number };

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

/** Newest first, by the order of writing and not by the clock, which may once have been wrong. */
export async function listHistory(queries: Queries, filter: HistoryFilter): Promise<HistoryPage> {
  const rows: Row[] = [];
  for (const source of SOURCES) rows.push(...(await selectPage(queries, source, filter)));
  const page = rows.sort((a, b) => b.id - a.id).slice(0, filter.limit);
  const cursor = rows.length > filter.limit ? (page.at(-1)?.id ?? null) : null;
  return { runs: page.map(fromRow).filter(hasResult), cursor };
}

async function selectPage(
  queries: Queries,
  { table, columns }: (typeof SOURCES)[number],
  { job, outcome, dueFrom, dueBefore, before, limit, ...filter }: HistoryFilter,
): Promise<Row[]> {
  // No record is written before it is due.
  const since = dueFrom === undefined ? filter.since : Math.max(dueFrom, filter.since ?? 0);
  const conditions: [string, Value | undefined][] = [
    ['job_id = ?', job],
    ['outcome = ?', outcome],
    // The sums keep the engine walking an index in id order, which ends as soon as the page is full.
    ['filed_at + 0 >= ?', since],
    ['id >= ?', since === undefined ? undefined : await firstIdSince(queries, table, since)],
    ['id < ?', before],
    ['due >= ?', dueFrom],
    ['COALESCE(first_slot, due) < ?', dueBefore],
  ];
  const given = conditions.filter((condition): condition is [string, Value] => condition[1] !== undefined);
  const where = ['LENGTH(outcome) > 0', ...given.map(([text]) => text)].join(' AND ');
  return queries.all<Row>(
    `SELECT id, ${columns} FROM ${table} t WHERE ${where} ORDER BY id DESC LIMIT ?`,
    ...given.map(([, value]) => value),
    limit + 1,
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
