/** The little of SQL that both engines share. Every query of the store is written once, against this. */
import { messageOf } from '../../errors/cause.ts';
import { ExpectedError } from '../../errors/expected.ts';

export type Value = string | number | null;

export interface Queries {
  all<Row>(text: string, ...values: Value[]): Promise<Row[]>;
  /** `changes` counts the rows matched, and `id` is the key of a row inserted. */
  run(text: string, ...values: Value[]): Promise<{ changes: number; id: number }>;
}

export interface Sql extends Queries {
  engine: 'sqlite' | 'mysql';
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
export function takingTurns(engine: Sql['engine'], queries: Queries, close: () => unknown): Sql {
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

/** Writes rows that have the same keys. The keys are ours, never a user's. */
export function write(
  queries: Queries,
  verb: 'INSERT' | 'INSERT IGNORE' | 'REPLACE',
  table: string,
  ...rows: Record<string, Value>[]
) {
  const columns = Object.keys(rows[0] ?? {});
  const names = columns.map((column) => `\`${column}\``).join(', ');
  const tuple = `(${marks(columns)})`;
  const tuples = rows.map(() => tuple).join(', ');
  // `flatMap` takes ten times as long.
  const values = ([] as Value[]).concat(...rows.map(Object.values));
  return queries.run(`${verb} INTO ${table} (${names}) VALUES ${tuples}`, ...values);
}

export function marks(values: readonly unknown[]): string {
  return values.map(() => '?').join(', ');
}

/** A condition with a mark for each key. Without keys, it holds for every row. */
export function among(column: string, keys: readonly Value[] | undefined): string {
  if (!keys) return '1 = 1';
  return keys.length > 0 ? `${column} IN (${marks(keys)})` : '1 = 0';
}

function isDeadlock(error: unknown): boolean {
  return error instanceof StoreError && (error.cause as { code?: string }).code === 'ER_LOCK_DEADLOCK';
}
