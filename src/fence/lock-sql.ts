/** Statements on named locks. A name is an SQL expression. */
import type { Borrowed } from './connection.ts';

/** In hex, so that neither the pool's `queryFormat` nor the server's SQL mode can change the quoting. */
export function literalOf(text: string): string {
  return `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}

/** Without the alias, each new key would name a new column, for which the driver compiles and keeps a parser. */
export function select(connection: Borrowed, expression: string): Promise<unknown> {
  return connection.query(`SELECT ${expression} AS answer`);
}

/** 1 if all were free. After a 0, the connection still holds the locks that came before the taken one. */
export function takeAll(names: string[]): string {
  return `(${names.map((name) => `GET_LOCK(${name}, 0)`).join(' AND ')})`;
}

/** Releases each of these locks that the connection holds. */
export async function freeLocks(connection: Borrowed, names: string[]): Promise<void> {
  if (names.length > 0)
    await connection.query(`DO ${names.map((name) => `RELEASE_LOCK(${name})`).join(', ')}`);
}
