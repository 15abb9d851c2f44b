import { createHash } from 'node:crypto';
import { ENVIRONMENTS } from '../env/env.ts';
import type { Outgoing } from '../http/exchange.ts';
import { HEADERS } from '../http/guard-wire.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import { fillRequest } from '../manifest/placeholders.ts';
import type { Settings } from '../manifest/settings.ts';
import type { StoredRecord } from '../record/record.ts';
import type { Slot } from '../record/slot.ts';
import { formatInstant } from '../time/zone.ts';

export interface Call {
  job: Job;
  record: StoredRecord;
  /** For a guard: the ID of the receipts that the call counts on. */
  receipts?: string | undefined;
  /** For a guard: an ID under which it starts the handler again, though the key has ended. */
  rerun?: string | undefined;
}

/** A job's request as it leaves. It has the secrets in it, so nothing of it may be shown or stored. */
export function requestOf(settings: Settings, { job, record, receipts, rerun }: Call): Outgoing {
  const { method, headers, body } = fillRequest(job, (name) => settings.env.secrets.get(name));
  const { runId, slot, trigger } = record;
  const url = addressOf(settings, job);
  if (job.guardPath) url.pathname = `${job.guardPath}/call${url.pathname}`;
  return {
    url,
    method,
    headers: {
      ...headers,
      ...tokenHeaderOf(settings),
      'x-dispatch-run-id': runId,
      // A guard knows two triggers, and a backfill is by hand.
      'x-dispatch-trigger': trigger === 'schedule' ? 'schedule' : 'manual',
      ...(slot && { 'x-dispatch-scheduled-at': formatInstant(slot.at, job.timezone) }),
      [HEADERS.key]: keyOf(settings, job, record),
      ...(job.guardPath && {
        [HEADERS.lane]: hashOf([settings.site.name, job.lane]),
        ...(receipts && { [HEADERS.receipts]: receipts }),
        ...(rerun && { [HEADERS.rerun]: rerun }),
      }),
    },
    body,
  };
}

/** The job's own, with the secrets in it. */
export function addressOf({ env }: Settings, job: Job): URL {
  const { path } = fillRequest(job, (name) => env.secrets.get(name));
  return urlOf({ ...job, path }, env.baseUrl);
}

export function tokenHeaderOf({ site, env }: Settings): Record<string, string> {
  return { [ENVIRONMENTS[site.environment].tokenHeader]: env.token ?? '' };
}

export function keyOf(settings: Settings, job: Job, { runId, slot }: StoredRecord): string {
  return slot ? keyOfSlot(settings, job, slot) : hashOf([runId]);
}

export function keyOfSlot({ site }: Settings, job: Job, { at }: Slot): string {
  return hashOf([site.name, job.id, at]);
}

function hashOf(parts: (string | number)[]): string {
  return createHash('sha256').update(parts.join('\n')).digest('hex');
}
