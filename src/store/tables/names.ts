/** Each name that has stood for another id than itself. It outlives its job, which can thus still be named. */
import { type Queries, write } from '../engine/sql.ts';

export async function readNames(queries: Queries): Promise<Map<string, string>> {
  const rows = await queries.all<{ name: string; job_id: string }>('SELECT name, job_id FROM dispatch_names');
  return new Map(rows.map(({ name, job_id }) => [name, job_id]));
}

export async function writeNames(tx: Queries, jobs: { name: string; id: string }[]): Promise<void> {
  const known = await readNames(tx);
  for (const { name, id } of jobs) {
    if ((known.get(name) ?? name) !== id) await write(tx, 'REPLACE', 'dispatch_names', { name, job_id: id });
  }
}
