import type { Sql } from '../engine/sql.ts';
import { MIGRATIONS, tablesOf } from './migrations.ts';

/** Lets a reader use a store that has not been migrated yet: the tables that it lacks read as empty. */
export function withLaterTablesEmpty(sql: Sql, format: number): Sql {
  const absent = tablesOf(MIGRATIONS.slice(format));
  return {
    ...sql,
    all(text, ...values) {
      const empty = absent
        .filter(({ name }) => text.includes(name))
        .map(({ name, columns }) => {
          const nulls = Object.keys(columns).map((column) => `NULL AS \`${column}\``);
          return `${name} AS (SELECT ${nulls.join(', ')} FROM dispatch_meta WHERE 1 = 0)`;
        });
      return sql.all(empty.length > 0 ? `WITH ${empty.join(', ')} ${text}` : text, ...values);
    },
  };
}
