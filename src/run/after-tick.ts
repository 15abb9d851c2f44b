/** What follows the jobs, outside every lock. A step that fails is a warning, and changes no outcome. */
import { hostname } from 'node:os';
import { secretsOf } from '../env/env.ts';
import { messageOf } from '../errors/cause.ts';
import { redact } from '../errors/redact.ts';
import type { Settings } from '../manifest/settings.ts';
import { type Entry, eventAt } from '../record/events.ts';
import type { Sql } from '../store/engine/sql.ts';
import type { TickEnds } from '../store/host-files.ts';
import { readRunning } from '../store/tables/runs.ts';
import { noteEnd, type RunEnding } from './ending.ts';
import { watchSlowRuns } from './slow-runs.ts';

type Report = (entry: Entry) => Promise<void>;

export async function afterTick(ending: RunEnding, stop: AbortSignal, report: Report): Promise<void> {
  const { kind, inspection, store, error } = ending;
  const { env, settings } = inspection;
  const { heartbeatUrl, kasiKey } = env;
  if (kind === 'manual') return sendAlerts(ending, undefined, stop, report);
  const step = stepOf(ending, report);

  // Side by side, so that a receiver that is slow does not make the heartbeat late.
  await Promise.all([
    sendAlerts(ending, noteEnd(ending, Date.now()), stop, report),
    heartbeatUrl &&
      step('The heartbeat was not delivered', async () =>
        (await import('./heartbeat.ts')).sendHeartbeatOf(heartbeatUrl, ending),
      ),
  ]);
  if (kasiKey && settings && store && !error && !stop.aborted) {
    await step('The calendar was not synced', () => refreshCalendar(settings, store.sql, report));
  }
}

/** Alerts each run that becomes slow, until the function that it gives is called. */
export function duringTick(ending: RunEnding, stop: AbortSignal, report: Report): () => Promise<void> {
  return watchSlowRuns(
    ending.inspection.settings?.jobs ?? [],
    async () => (ending.store ? readRunning(ending.store.sql) : []),
    () => sendAlerts(ending, undefined, stop, report),
  );
}

async function sendAlerts(ending: RunEnding, ends: TickEnds | undefined, stop: AbortSignal, report: Report) {
  const { site, env } = ending.inspection;
  // Only a tick's output is mailed, so without a webhook the next tick alerts what a run by hand has found.
  if (ending.kind === 'manual' && !env.alertUrl && env.channelUrls.size === 0) return;
  const mail = (text: string) => report(eventAt(Date.now(), site.timezone, 'alert', text));
  const step = stepOf(ending, report);
  await step('An alert was not delivered, and will be tried again', async () =>
    (await import('./alerting.ts')).alert(mail, ending, ends, stop),
  );
}

function stepOf({ inspection: { site, env } }: RunEnding, report: Report) {
  return (failure: string, work: () => Promise<void>) =>
    work().catch((cause) => {
      const message = `${failure}: ${redact(messageOf(cause), secretsOf(env))}`;
      return report(eventAt(Date.now(), site.timezone, 'warning', message));
    });
}

async function refreshCalendar(settings: Settings, sql: Sql, report: Report): Promise<void> {
  const { describeSync, isSyncDue, syncCalendar } = await import('../controls/calendar-sync.ts');
  const now = Date.now();
  const { timezone } = settings.site;
  if (!(await isSyncDue(sql, now))) return;
  const author = { user: 'dispatch', source: 'tick', host: hostname(), now, timezone } as const;
  for (const sync of await syncCalendar(settings, sql, author)) {
    await report(eventAt(now, timezone, sync.error ? 'warning' : 'calendar-synced', describeSync(sync)));
  }
}
