/** What follows the jobs, outside every lock. An errand that fails is a warning, and changes no outcome. */
import { hostname } from 'node:os';
import { secretsOf } from '../config/env.ts';
import type { Inspection, Settings } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import { redact } from '../errors/quote.ts';
import type { Sql } from '../store/engine/sql.ts';
import { type Entry, eventAt } from '../tick/dispatcher.ts';

type Report = (entry: Entry) => Promise<void>;
type Configured = Pick<Inspection, 'site' | 'env'>;

export async function sendAlerts(settings: Settings, sql: Sql, report: Report): Promise<void> {
  const { alertUrl } = settings.env;
  if (!alertUrl) return;
  await attempt(settings, report, 'An alert was not delivered, and will be tried again', async () =>
    (await import('../notify/notify.ts')).deliverAlerts(alertUrl, settings.site, sql, Date.now()),
  );
}

export async function ping(configured: Configured, tick: 'passed' | 'failed', report: Report): Promise<void> {
  const { heartbeatUrl } = configured.env;
  if (!heartbeatUrl) return;
  await attempt(configured, report, 'The heartbeat was not delivered', async () =>
    (await import('../notify/notify.ts')).sendHeartbeat(heartbeatUrl, tick),
  );
}

export async function refreshCalendar(settings: Settings, sql: Sql, report: Report): Promise<void> {
  if (!settings.env.kasiKey) return;
  await attempt(settings, report, 'The calendar was not synced', async () => {
    const { describeSync, isSyncDue, syncCalendar } = await import('../operate/calendar-sync.ts');
    const [now, { timezone }] = [Date.now(), settings.site];
    if (!(await isSyncDue(sql, now))) return;
    const author = { user: 'dispatch', source: 'tick', host: hostname(), now, timezone } as const;
    for (const sync of await syncCalendar(settings, sql, author)) {
      await report(eventAt(now, timezone, sync.error ? 'warning' : 'calendar-synced', describeSync(sync)));
    }
  });
}

async function attempt(
  { site, env }: Configured,
  report: Report,
  failure: string,
  errand: () => Promise<void>,
) {
  try {
    await errand();
  } catch (error) {
    const message = `${failure}: ${redact(messageOf(error), secretsOf(env))}`;
    await report(eventAt(Date.now(), site.timezone, 'warning', message));
  }
}
