/** The store's format. A released migration never changes, and a new one may only add. */

import { writeMeta } from '../tables/meta.ts';
import { createTable, type Step, type Table, type Target } from './steps.ts';

export interface Migration {
  /** The oldest release that can still use a store after this migration: how far one may roll back. */
  oldestRelease: string;
  steps: Step[];
}

/** Instants are milliseconds since the epoch, and a column named `data` holds JSON. */
const FIRST: Table[] = [
  { name: 'dispatch_meta', columns: { name: 'key', value: 'text' }, key: 'name' },
  {
    name: 'dispatch_cursors',
    columns: { job_name: 'key', at: 'integer', schedule: 'text', timezone: 'key', enabled: 'integer' },
    key: 'job_name',
  },
  { name: 'dispatch_claims', columns: { job_name: 'key', slot: 'integer' }, key: 'job_name, slot' },
  {
    // Runs that are not over: being called, or owed.
    name: 'dispatch_pending',
    columns: { run_id: 'key', job_name: 'key', lane: 'key', state: 'key', deadline: 'integer', data: 'text' },
    key: 'job_name, run_id',
  },
  {
    name: 'dispatch_runs',
    columns: {
      id: 'id',
      filed_at: 'integer',
      slot: 'integer',
      schedule: 'text',
      cause: 'text',
      run_id: 'key',
      job_name: 'key',
      job_type: 'text',
      lane: 'text',
      host: 'text',
      trigger: 'text',
      scheduled_at: 'text',
      started_at: 'text',
      finished_at: 'text',
      duration_ms: 'integer',
      outcome: 'key',
      reason: 'text',
      slots: 'integer',
      first_scheduled_at: 'text',
      attempts: 'integer',
      http_status: 'integer',
      error: 'text',
      error_code: 'text',
      request_id: 'text',
      policy_mode: 'text',
      date: 'text',
      country: 'text',
      timezone: 'text',
      should_run: 'integer',
    },
    unique: 'run_id',
    indexes: ['filed_at', 'job_name, id', 'outcome, id', 'job_name, outcome, id', 'job_name, slot'],
  },
  // Each job's latest records, which outlive the history.
  { name: 'dispatch_results', columns: { job_name: 'key', data: 'text' }, key: 'job_name' },
  {
    name: 'dispatch_ticks',
    columns: { minute: 'integer', host: 'key', at: 'integer', refusal: 'text' },
    key: 'minute, host',
  },
  {
    // Times when a lane was busy or a job was disabled.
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
  { name: 'dispatch_audit', columns: { id: 'id', at: 'integer', data: 'text' } },
  {
    name: 'dispatch_holidays',
    columns: { year: 'integer', synced_at: 'integer', data: 'text' },
    key: 'year',
  },
  { name: 'dispatch_alerts', columns: { id: 'id', at: 'integer', leased_until: 'integer', data: 'text' } },
];

/** Release 1.0.0 must be able to use the store after a rollback, so what is new has tables of its own. */
const SECOND: Table[] = [
  {
    // What a record of dispatch_runs has no column for. Most have no row here.
    name: 'dispatch_run_details',
    columns: { run_id: 'key', filed_at: 'integer', data: 'text' },
    key: 'run_id',
    indexes: ['filed_at'],
  },
  {
    name: 'dispatch_cursor_details',
    columns: { job_name: 'key', at: 'integer', up_to: 'integer', data: 'text' },
    key: 'job_name',
  },
  {
    // Calls whose guard is still asked for a receipt.
    name: 'dispatch_unsettled',
    columns: { call_key: 'key', job_name: 'key', claimed_at: 'integer', superseded: 'integer', data: 'text' },
    key: 'call_key',
    indexes: ['claimed_at'],
  },
  {
    name: 'dispatch_passings',
    columns: { id: 'id', job_name: 'key', slot: 'integer', due: 'integer', noted_at: 'integer' },
    indexes: ['job_name, due', 'noted_at'],
  },
  {
    name: 'dispatch_gaps',
    columns: { id: 'id', job_name: 'key', starts_at: 'integer', judged_at: 'integer', data: 'text' },
    indexes: ['judged_at', 'job_name'],
  },
  {
    name: 'dispatch_missed',
    columns: {
      ...{
        id: 'id',
        job_name: 'key',
        first_slot: 'integer',
        slot: 'integer',
        due: 'integer',
        slots: 'integer',
      },
      ...{ run_id: 'key', reason: 'key', cause: 'text', noted_at: 'integer', unseen: 'integer' },
    },
    indexes: ['job_name, due', 'noted_at', 'unseen'],
  },
  { name: 'dispatch_acks', columns: { job_name: 'key', data: 'text' }, key: 'job_name' },
  // One row: what the alerts last told.
  { name: 'dispatch_told', columns: { name: 'key', data: 'text' }, key: 'name' },
  { name: 'dispatch_hosts', columns: { id: 'id', data: 'text' } },
  { name: 'dispatch_manifests', columns: { digest: 'key', data: 'text' }, key: 'digest' },
  { name: 'dispatch_names', columns: { name: 'key', job_id: 'key' }, key: 'name' },
  { name: 'dispatch_notices', columns: { id: 'id', at: 'integer', data: 'text' } },
];

export const MIGRATIONS: Migration[] = [
  { oldestRelease: '1.0.0', steps: [...FIRST.map(createTable), { run: nameStore }] },
  { oldestRelease: '1.0.0', steps: SECOND.map(createTable) },
];

export function tablesOf(migrations: Migration[]): Table[] {
  return migrations.flatMap(({ steps }) => steps.flatMap(({ table }) => table ?? []));
}

async function nameStore({ queries, manifest }: Target): Promise<void> {
  await writeMeta(queries, 'manifest', manifest);
  await writeMeta(queries, 'store_id', crypto.randomUUID());
  await writeMeta(queries, 'revision', '0');
}
