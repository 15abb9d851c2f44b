import type { Controls, Pause, PolicyOverride, StoredBlackout } from '../../record/controls.ts';
import type { Queries } from '../engine/sql.ts';
import { readMeta } from './meta.ts';

interface Row {
  id: number;
  job_name: string | null;
  data: string;
}

/** Gives the current controls for the price of one small query, unless they have changed. */
export function followControls(): (queries: Queries) => Promise<Controls> {
  let known: { revision: string | undefined; controls: Controls } | undefined;
  return async (queries) => {
    const revision = await readMeta(queries, 'revision');
    if (known && known.revision === revision) return known.controls;
    const controls = await readControls(queries);
    known = { revision, controls };
    return controls;
  };
}

export async function readControls(queries: Queries): Promise<Controls> {
  const years = await queries.all<{ year: number; data: string }>('SELECT year, data FROM dispatch_holidays');
  return {
    pauses: await readPauses(queries),
    blackouts: await readBlackouts(queries),
    policies: await readPolicies(queries),
    synced: new Map(years.map(({ year, data }) => [year, JSON.parse(data)])),
  };
}

export async function readPolicies(queries: Queries): Promise<Map<string, PolicyOverride>> {
  const rows = await queries.all<{ job_name: string; data: string }>('SELECT * FROM dispatch_policies');
  return new Map(rows.map(({ job_name, data }) => [job_name, JSON.parse(data)]));
}

export async function readPauses(queries: Queries): Promise<Pause[]> {
  const rows = await queries.all<Row & { ends_at: number | null }>(
    'SELECT * FROM dispatch_pauses ORDER BY id DESC',
  );
  return rows.map(({ id, job_name, ends_at, data }) => ({
    id,
    job: job_name,
    until: ends_at,
    ...JSON.parse(data),
  }));
}

export async function readBlackouts(queries: Queries): Promise<StoredBlackout[]> {
  const rows = await queries.all<Row>('SELECT * FROM dispatch_blackouts ORDER BY id');
  return rows.map(({ id, job_name, data }) => ({ id, job: job_name, ...JSON.parse(data) }));
}
