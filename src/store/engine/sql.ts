/** The part of SQL that all engines share. Every query of the store is written once, against this. */
import { codeOf, messageOf } from '../../errors/cause.ts';
import { ExpectedError } from '../../errors/expected.ts';

export type Value = string | number | null;

export type Engine = 'sqlite' | 'mysql' | 'postgres';

export interface Effect {
  /** The number of rows that were matched. */
  changes: number;
  /** Only for `insertNumbered`. */
  id: number;
}

export interface Queries {
  engine: Engine;
  /** Rows come in no order, unless the query gives one. */
  all<Row>(text: string, ...values: Value[]): Promise<Row[]>;
  run(text: string, ...values: Value[]): Promise<Effect>;
}

export interface Sql extends Queries {
  /** Commits durably when `work` resolves. `work` may be run again, and must query through `tx` alone. */
  transaction<T>(work: (tx: Queries) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export class StoreError extends ExpectedError {
  constructor(where: string, cause: unknown, fix: string) {
    super(`The store ${where} failed: ${messageOf(cause)}. Nothing runs without it; ${fix}.`, { cause });
  }
}

/** Gives one connection to one caller at a time, so that no query lands inside another's transaction. */
export function takingTurns(queries: Queries, close: () => unknown): Sql {
  const { engine } = queries;
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
  const transact = async <T>(work: (tx: Queries) => Promise<T>, tries: number): Promise<T> => {
    await queries.run(engine === 'sqlite' ? 'BEGIN IMMEDIATE' : 'BEGIN');
    try {
      const result = await work(queries);
      await queries.run('COMMIT');
      return result;
    } catch (error) {
      // It fails when the engine has rolled back already, or the connection is gone.
      await queries.run('ROLLBACK').catch(() => {});
      if (tries > 1 && isDeadlock(error)) return transact(work, tries - 1);
      throw error;
    }
  };
  return {
    engine,
    all: (text, ...values) => inTurn(() => queries.all(text, ...values)),
    run: (text, ...values) => inTurn(() => queries.run(text, ...values)),
    transaction: (work) => inTurn(() => transact(work, 5)),
    close: () => inTurn(async () => void (await close())),
  };
}

export async function first<Row>(
  queries: Queries,
  text: string,
  ...values: Value[]
): Promise<Row | undefined> {
  return (await queries.all<Row>(text, ...values))[0];
}

type Verb = 'INSERT' | 'INSERT IGNORE' | 'REPLACE';

/**
 * Writes rows that have the same keys. The keys are ours, never a user's. An `id` of null is numbered by the table. Where
 * a row's primary key is taken, `INSERT IGNORE` keeps the stored row, and `REPLACE` the new one.
 */
export async function write(
  queries: Queries,
  verb: Verb,
  table: string,
  ...rows: Record<string, Value>[]
): Promise<void> {
  if (rows.length === 0) return;
  const text = insertionOf(queries.engine, verb, table, Object.keys(rows[0] ?? {}), rows.length);
  // `flatMap` takes ten times as long.
  await queries.run(text, ...([] as Value[]).concat(...rows.map(Object.values)));
}

/** Gives the id that the table gave the row. */
export async function insertNumbered(
  queries: Queries,
  table: string,
  row: Record<string, Value>,
): Promise<number> {
  const text = insertionOf(queries.engine, 'INSERT', table, Object.keys(row), 1);
  const returning = queries.engine === 'postgres' ? ' RETURNING id' : '';
  return (await queries.run(text + returning, ...Object.values(row))).id;
}

/** Makes new rows get ids above `id`, after rows were written with ids of their own. Only PostgreSQL needs this. */
export async function numberAbove(tx: Queries, table: string, id: number): Promise<void> {
  if (tx.engine !== 'postgres') return;
  await tx.all(`SELECT setval(${sequenceOf(table)}, GREATEST(?, nextval(${sequenceOf(table)})))`, id);
}

function insertionOf(engine: Engine, verb: Verb, table: string, columns: string[], count: number): string {
  const names = columns.map((column) => `\`${column}\``);
  const placeholderOf = (column: string) =>
    engine === 'postgres' && column === 'id' ? `COALESCE(?, nextval(${sequenceOf(table)}))` : '?';
  const tuples = Array(count).fill(`(${columns.map(placeholderOf)})`);
  const into = `INTO ${table} (${names}) VALUES ${tuples}`;
  if (engine === 'mysql' || verb === 'INSERT') return `${verb} ${into}`;
  if (verb === 'INSERT IGNORE') return `INSERT ${into} ON CONFLICT DO NOTHING`;
  if (engine === 'sqlite') return `REPLACE ${into}`;
  const assignments = names.map((name) => `${name} = excluded.${name}`);
  return `INSERT ${into} ON CONFLICT ON CONSTRAINT ${table}_pkey DO UPDATE SET ${assignments}`;
}

function sequenceOf(table: string): string {
  return `pg_get_serial_sequence('${table}', 'id')`;
}

/** A statement can take only so many values. */
export function* chunksOf<T>(items: T[], size: number): Generator<T[]> {
  for (let index = 0; index < items.length; index += size) yield items.slice(index, index + size);
}

/** A condition with a `?` for each key. Without keys, it holds for every row. */
export function among(column: string, keys: readonly Value[] | undefined): string {
  if (!keys) return '1 = 1';
  return keys.length > 0 ? `${column} IN (${keys.map(() => '?')})` : '1 = 0';
}

export async function deleteRows(tx: Queries, table: string, column: string, keys: Value[]): Promise<void> {
  if (keys.length > 0) await tx.run(`DELETE FROM ${table} WHERE ${among(column, keys)}`, ...keys);
}

function isDeadlock(error: unknown): boolean {
  return error instanceof StoreError && ['ER_LOCK_DEADLOCK', '40P01'].includes(codeOf(error.cause) ?? '');
}
