/** The names that jobs have had. They outlive their jobs, which can thus still be named. */
import { type Queries, write } from '../engine/sql.ts';
import { readCursors } from './cursors.ts';

/** The id that each name last stood for. Only one that is not itself the id has a row of its own. */
export async function readNames(queries: Queries): Promise<Map<string, string>> {
  const rows = await queries.all<{ name: string; job_id: string }>('SELECT name, job_id FROM dispatch_names');
  const names = new Map([...(await readCursors(queries)).keys()].map((id) => [id, id]));
  for (const { name, job_id } of rows) names.set(name, job_id);
  return names;
}

export async function writeNames(tx: Queries, jobs: { name: string; id: string }[]): Promise<void> {
  const known = await readNames(tx);
  for (const { name, id } of jobs) {
    if ((known.get(name) ?? name) !== id) await write(tx, 'REPLACE', 'dispatch_names', { name, job_id: id });
  }
}
