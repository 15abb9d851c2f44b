/** The tables of today's format. Instants are milliseconds since the epoch, and a column named `data` holds JSON. */
import type { Table } from './steps.ts';

/** What a run and an earlier attempt are both looked up by in the history. */
const RECORD_COLUMNS = {
  run_id: 'key',
  job_id: 'key',
  /** The own instant of the first slot of a span. */
  first_slot: 'integer',
  due: 'integer',
  /** Null for a result that the history does not show. */
  outcome: 'key',
  filed_at: 'integer',
  data: 'text',
} as const;

export const TABLES: Table[] = [
  { name: 'dispatch_meta', columns: { name: 'key', value: 'text' }, key: 'name' },
  { name: 'dispatch_jobs', columns: { job_id: 'key', version: 'integer', data: 'text' }, key: 'job_id' },
  {
    name: 'dispatch_job_runs',
    columns: {
      id: 'id',
      slot: 'integer',
      slots: 'integer',
      state: 'key',
      is_wanted: 'integer',
      is_active: 'integer',
      is_missed: 'integer',
      has_failed: 'integer',
      problem: 'key',
      problem_since: 'integer',
      ...RECORD_COLUMNS,
    },
    // The last line of defence: a second run of a slot cannot commit.
    unique: ['run_id', 'job_id, slot'],
    indexes: ['filed_at', 'job_id, id'],
    sparseIndexes: ['is_active, job_id', 'problem, job_id', 'outcome, id', 'outcome, job_id, id'],
  },
  {
    // A row keeps the id that its run had, so that the two tables make one history.
    name: 'dispatch_attempts',
    columns: { id: 'integer', ...RECORD_COLUMNS },
    key: 'id',
    indexes: ['run_id', 'filed_at', 'job_id, id'],
  },
  { name: 'dispatch_events', columns: { id: 'id', kind: 'key', at: 'integer', data: 'text' } },
  {
    name: 'dispatch_ticks',
    columns: { minute: 'integer', host: 'key', at: 'integer', refusal: 'text' },
    key: 'minute, host',
  },
  {
    name: 'dispatch_periods',
    columns: {
      id: 'id',
      kind: 'key',
      subject: 'key',
      starts_at: 'integer',
      ends_at: 'integer',
      detail: 'text',
    },
    indexes: ['kind, subject, starts_at', 'ends_at'],
  },
  { name: 'dispatch_pauses', columns: { id: 'id', job_name: 'key', ends_at: 'integer', data: 'text' } },
  { name: 'dispatch_blackouts', columns: { id: 'id', job_name: 'key', data: 'text' } },
  { name: 'dispatch_policies', columns: { job_name: 'key', data: 'text' }, key: 'job_name' },
  { name: 'dispatch_tokens', columns: { name: 'key', hash: 'key', data: 'text' }, key: 'name' },
  { name: 'dispatch_audit', columns: { id: 'id', at: 'integer', data: 'text' } },
  {
    name: 'dispatch_holidays',
    columns: { year: 'integer', synced_at: 'integer', data: 'text' },
    key: 'year',
  },
  { name: 'dispatch_host_states', columns: { id: 'id', data: 'text' } },
  { name: 'dispatch_manifests', columns: { digest: 'key', data: 'text' }, key: 'digest' },
];
