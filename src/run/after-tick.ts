/** What follows the jobs, outside every lock. A step that fails is a warning, and changes no outcome. */
import { hostname } from 'node:os';
import { secretsOf } from '../config/env.ts';
import type { Inspection, Settings } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import { redact } from '../errors/quote.ts';
import { type Entry, eventAt, isRecord } from '../record/events.ts';
import type { Sql } from '../store/engine/sql.ts';
import type { Store } from '../store/store.ts';

/** How a tick or a manual run went. */
export interface RunEnding {
  kind: 'tick' | 'manual';
  /** The configuration that it began with, which may have been refused. */
  inspection: Inspection;
  /** Undefined when it could not be opened. */
  store: Store | undefined;
  entries: Entry[];
  /** What kept the work from being done, if anything did. */
  error: unknown;
}

type Report = (entry: Entry) => Promise<void>;

export async function afterTick(ending: RunEnding, stop: AbortSignal, report: Report): Promise<void> {
  const { kind, inspection, store, error } = ending;
  const { site, env, settings } = inspection;
  const { alertUrl, heartbeatUrl, kasiKey } = env;
  const step = (failure: string, work: () => Promise<void>) =>
    work().catch((cause) => {
      const message = `${failure}: ${redact(messageOf(cause), secretsOf(env))}`;
      return report(eventAt(Date.now(), site.timezone, 'warning', message));
    });

  if (alertUrl && store) {
    await step('An alert was not delivered, and will be tried again', async () =>
      (await import('../notify/alerts.ts')).deliverAlerts(alertUrl, site, store.sql, Date.now()),
    );
  }
  if (kind === 'manual') return;
  if (heartbeatUrl) {
    await step('The heartbeat was not delivered', async () =>
      (await import('../notify/heartbeat.ts')).sendHeartbeat(
        heartbeatUrl,
        hasFailed(ending) ? 'failed' : 'passed',
      ),
    );
  }
  if (kasiKey && settings && store && !error && !stop.aborted) {
    await step('The calendar was not synced', () => refreshCalendar(settings, store.sql, report));
  }
}

function hasFailed({ error, entries }: RunEnding): boolean {
  const isFailure = (entry: Entry) =>
    isRecord(entry)
      ? entry.outcome === 'FAIL'
      : ['manifest-refused', 'error', 'lock-busy'].includes(entry.event);
  return Boolean(error) || entries.some(isFailure);
}

async function refreshCalendar(settings: Settings, sql: Sql, report: Report): Promise<void> {
  const { describeSync, isSyncDue, syncCalendar } = await import('../operate/calendar-sync.ts');
  const [now, { timezone }] = [Date.now(), settings.site];
  if (!(await isSyncDue(sql, now))) return;
  const author = { user: 'dispatch', source: 'tick', host: hostname(), now, timezone } as const;
  for (const sync of await syncCalendar(settings, sql, author)) {
    await report(eventAt(now, timezone, sync.error ? 'warning' : 'calendar-synced', describeSync(sync)));
  }
}
