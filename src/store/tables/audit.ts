import { formatInstant } from '../../time/zone.ts';
import { insertNumbered, type Queries, type Sql } from '../engine/sql.ts';
import { nextRevision, refuseMoved } from './meta.ts';

/** Who makes a change, from where and when. */
export interface Author {
  user: string;
  source: 'cli' | 'api' | 'console' | 'tick';
  host: string;
  now: number;
  timezone: string;
}

export interface Difference {
  action:
    | 'pause'
    | 'resume'
    | 'blackout-add'
    | 'blackout-remove'
    | 'policy'
    | 'ack'
    | 'calendar-sync'
    | 'manifest'
    | 'run'
    | 'backfill'
    | 'token-add'
    | 'token-remove'
    | 'restore';
  /** Null for every job. */
  job_name: string | null;
  before: object | null;
  after: object | null;
}

export interface AuditEntry extends Difference, Pick<Author, 'user' | 'source' | 'host'> {
  id: number;
  at: string;
}

/** Writes to the controls, and says what is different now. */
export type Change = (tx: Queries, author: Author) => Promise<Difference[]>;

/** The only way to change a control: all of `changes` commit with their audit entries, or none does. */
export function applyChanges(sql: Sql, author: Author, ...changes: Change[]): Promise<AuditEntry[]> {
  return sql.transaction(async (tx) => {
    await nextRevision(tx);
    await refuseMoved(tx);
    const entries: AuditEntry[] = [];
    for (const change of changes) {
      for (const difference of await change(tx, author))
        entries.push(await writeAudit(tx, author, difference));
    }
    return entries;
  });
}

export async function writeAudit(
  queries: Queries,
  author: Author,
  difference: Difference,
): Promise<AuditEntry> {
  const { now, timezone, ...who } = author;
  const entry = { at: formatInstant(now, timezone), ...who, ...difference };
  const id = await insertNumbered(queries, 'dispatch_audit', { at: now, data: JSON.stringify(entry) });
  return { id, ...entry };
}

/** Newest first. `before` is the id of the last entry of the page before. */
export async function listAudit(queries: Queries, limit: number, before?: number): Promise<AuditEntry[]> {
  const text = 'SELECT id, data FROM dispatch_audit WHERE id < ? ORDER BY id DESC LIMIT ?';
  const rows = await queries.all<{ id: number; data: string }>(
    text,
    before ?? Number.MAX_SAFE_INTEGER,
    limit,
  );
  return rows.map(({ id, data }) => ({ id, ...JSON.parse(data) }));
}
