import { createHash } from 'node:crypto';
import { ENVIRONMENTS } from '../env/env.ts';
import type { Outgoing } from '../http/exchange.ts';
import { HEADERS } from '../http/guard-wire.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import { fillRequest } from '../manifest/placeholders.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Run, Trigger } from '../record/run.ts';
import { formatInstant } from '../time/zone.ts';

export interface Call {
  job: Job;
  run: Run;
  trigger: Trigger;
  /** For a guard: the ID of the receipts that the call counts on. */
  receipts?: string | undefined;
  /** For a guard: an ID under which it starts the handler again, though the key has ended. */
  rerun?: string | undefined;
}

/** A job's request as it leaves. It has the secrets in it, so nothing of it may be shown or stored. */
export function requestOf(settings: Settings, { job, run, trigger, receipts, rerun }: Call): Outgoing {
  const { method, headers, body } = fillRequest(job, (name) => settings.env.secrets.get(name));
  const { runId, slot } = run;
  const url = addressOf(settings, job);
  if (job.guardPath) url.pathname = `${job.guardPath}/call${url.pathname}`;
  return {
    url,
    method,
    headers: {
      ...headers,
      ...tokenHeaderOf(settings),
      'x-dispatch-run-id': runId,
      'x-dispatch-trigger': trigger,
      ...(slot && { 'x-dispatch-scheduled-at': formatInstant(slot.at, run.timezone) }),
      [HEADERS.key]: keyOf(settings, job, run),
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

export function keyOf({ site }: Settings, job: Job, { runId, slot }: Run): string {
  return hashOf(slot ? [site.name, job.id, slot.at] : [runId]);
}

function hashOf(parts: (string | number)[]): string {
  return createHash('sha256').update(parts.join('\n')).digest('hex');
}
