/** Single values, each under its name. */
import { InputError } from '../../errors/expected.ts';
import { first, type Queries, write } from '../engine/sql.ts';

type Key =
  | 'format'
  | 'oldest_release'
  | 'manifest'
  | 'store_id'
  | 'revision'
  | 'moved_to'
  | 'kasi'
  | 'gate'
  | 'examined'
  | 'restore'
  | 'names'
  | 'alerts'
  | `alerts:${string}`
  | 'days_off'
  | `holder:${string}`
  | `copied:${string}`;

export async function readMeta(queries: Queries, key: Key): Promise<string | undefined> {
  const text = 'SELECT value FROM dispatch_meta WHERE name = ?';
  return (await first<{ value: string }>(queries, text, key))?.value;
}

export async function writeMeta(queries: Queries, name: Key, value: string): Promise<void> {
  await write(queries, 'REPLACE', 'dispatch_meta', { name, value });
}

export async function deleteMeta(queries: Queries, name: Key): Promise<void> {
  await queries.run('DELETE FROM dispatch_meta WHERE name = ?', name);
}

export async function readJsonMeta<T>(queries: Queries, key: Key): Promise<T | undefined> {
  const text = await readMeta(queries, key);
  return text === undefined ? undefined : JSON.parse(text);
}

export function writeJsonMeta(queries: Queries, key: Key, value: object): Promise<void> {
  return writeMeta(queries, key, JSON.stringify(value));
}

/**
 * Opens every transaction that changes a control or the holidays. It tells readers that their copy is old,
 * and its row lock makes such transactions run one at a time.
 */
export async function nextRevision(tx: Queries): Promise<void> {
  await tx.run("UPDATE dispatch_meta SET value = CAST(value AS DECIMAL(20)) + 1 WHERE name = 'revision'");
}

export async function refuseMoved(queries: Queries): Promise<void> {
  const target = await readMeta(queries, 'moved_to');
  if (target) {
    const cure = target.startsWith('SQLite') ? 'On that host, remove' : 'Name that database in';
    throw new InputError(
      `This store was copied to ${target}, and using both would repeat slots, so this one is refused. ${cure} DISPATCH_STORE_URL.`,
    );
  }
}
