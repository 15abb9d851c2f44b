/** Writes runs that come from another store or format, where a slot may have had two. */
import type { RunState } from '../record/run.ts';
import { chunksOf, type Queries, type Value, write } from './engine/sql.ts';

export type Row = Record<string, Value>;

/** SQLite keeps a prepared statement for each size. */
const ROWS_PER_STATEMENT = { sqlite: 100, mysql: 2000, postgres: 2000 };

/** Of two runs of one slot, the one whose state is later in this list keeps the slot. So no call is forgotten. */
const RANKS: RunState[] = ['skipped', 'missed', 'pending', 'unknown', 'failed', 'running', 'passed'];

/**
 * Each row has its id. A run that loses its slot to another stays in the history, and no rule reads it. `highest` has each job's
 * highest slot in the store, or anything higher, and is kept up to date.
 */
export async function placeRuns(tx: Queries, rows: Row[], highest: Map<Value, number>): Promise<void> {
  for (const chunk of chunksOf(rows, ROWS_PER_STATEMENT[tx.engine])) {
    const holders = await readHolders(tx, chunk, highest);
    const placed = new Map(chunk.map((row) => [row.id, row]));
    for (const row of chunk.filter(({ slot }) => slot !== null)) {
      const key = keyOf(row);
      const holder = holders.get(key);
      const loser = holder && (rankOf(row) > rankOf(holder) ? holder : row);
      if (loser !== row) holders.set(key, row);
      if (!loser) continue;
      if (placed.has(loser.id)) placed.set(loser.id, { ...loser, ...withoutSlot(loser) });
      else await updateRow(tx, loser, withoutSlot(loser));
    }
    await write(tx, 'INSERT', 'dispatch_job_runs', ...placed.values());
  }
}

export async function insertRows(tx: Queries, table: string, rows: Row[]): Promise<void> {
  for (const chunk of chunksOf(rows, ROWS_PER_STATEMENT[tx.engine]))
    await write(tx, 'INSERT', table, ...chunk);
}

/** A table's rows, in the order of its key. */
export async function* pagesOf(queries: Queries, table: string, key = 'id'): AsyncGenerator<Row[]> {
  const order = `ORDER BY ${key} LIMIT 1000`;
  let rows = await queries.all<Row>(`SELECT * FROM ${table} ${order}`);
  for (let last = rows.at(-1); last; last = rows.at(-1)) {
    yield rows;
    const values = key.split(', ').map((column) => last[column] ?? null);
    const text = `SELECT * FROM ${table} WHERE (${key}) > (${values.map(() => '?')}) ${order}`;
    rows = await queries.all(text, ...values);
  }
}

/** The stored runs that have the slot of one of `rows`. */
async function readHolders(tx: Queries, rows: Row[], highest: Map<Value, number>): Promise<Map<string, Row>> {
  const maybeTaken: Value[][] = [];
  for (const { job_id = null, slot } of rows) {
    if (typeof slot !== 'number') continue;
    if (slot <= (highest.get(job_id) ?? -1)) maybeTaken.push([job_id, slot]);
    else highest.set(job_id, slot);
  }
  if (maybeTaken.length === 0) return new Map();
  const where = maybeTaken.map(() => '(job_id = ? AND slot = ?)').join(' OR ');
  const text = `SELECT id, job_id, slot, state FROM dispatch_job_runs WHERE ${where}`;
  return new Map((await tx.all<Row>(text, ...maybeTaken.flat())).map((row) => [keyOf(row), row]));
}

function withoutSlot({ state = null }: Row): Row {
  const ended = state === 'pending' ? 'skipped' : state === 'running' ? 'unknown' : state;
  return { slot: null, state: ended, is_active: null, is_missed: 0, problem: null };
}

async function updateRow(tx: Queries, { id = null }: Row, columns: Row): Promise<void> {
  const assignments = Object.keys(columns).map((column) => `${column} = ?`);
  await tx.run(`UPDATE dispatch_job_runs SET ${assignments} WHERE id = ?`, ...Object.values(columns), id);
}

function keyOf({ job_id, slot }: Row): string {
  return `${slot} ${job_id}`;
}

function rankOf({ state }: Row): number {
  return RANKS.indexOf(state as RunState);
}
