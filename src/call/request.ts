import { createHash } from 'node:crypto';
import { ENVIRONMENTS } from '../config/env.ts';
import { type Job, urlOf } from '../config/manifest.ts';
import { fillRequest } from '../config/placeholders.ts';
import type { Settings } from '../config/settings.ts';
import type { Outgoing } from '../http/options.ts';
import type { StoredRecord } from '../record/record.ts';
import { formatInstant } from '../time/zone.ts';

/** A job's request as it leaves. It has the secrets in it, so nothing of it may be shown or stored. */
export function requestOf({ site, env }: Settings, job: Job, record: StoredRecord): Outgoing {
  const { method, path, headers, body } = fillRequest(job, (name) => env.secrets.get(name));
  const { runId, slot, trigger } = record;
  const key = slot ? [site.name, job.id, slot.at] : [runId];
  return {
    url: urlOf({ ...job, path }, env.baseUrl),
    method,
    headers: {
      ...headers,
      [ENVIRONMENTS[site.environment].tokenHeader]: env.token ?? '',
      'x-dispatch-run-id': runId,
      'x-dispatch-trigger': trigger,
      ...(slot ? { 'x-dispatch-scheduled-at': formatInstant(slot.at, job.timezone) } : {}),
      'idempotency-key': createHash('sha256').update(key.join('\n')).digest('hex'),
    },
    body,
  };
}
