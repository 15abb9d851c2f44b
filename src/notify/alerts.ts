import type { Site } from '../config/site.ts';
import type { Sql } from '../store/engine/sql.ts';
import { leaseAlerts } from '../store/tables/alerts.ts';
import type { RecordFields } from '../store/tables/record-data.ts';
import { send } from './send.ts';

const MAX_LINES = 30;

/** Posts all that is queued as one message. What is not delivered stays in the queue. */
export async function deliverAlerts(address: string, site: Site, sql: Sql, now: number): Promise<void> {
  const lease = await leaseAlerts(sql, now);
  if (!lease) return;
  const lines = lease.records.slice(0, MAX_LINES).map((record) => describeAlert(site, record));
  const more = lease.records.length - MAX_LINES;
  if (more > 0) lines.push(`… and ${more} more; see dispatch status`);
  try {
    const body = JSON.stringify({ text: lines.map(defuse).join('\n'), mrkdwn: false });
    await send({
      url: new URL(address),
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
  } catch (error) {
    await lease.settle('undelivered');
    throw error;
  }
  await lease.settle('delivered');
}

function describeAlert({ name, environment }: Site, record: RecordFields): string {
  const subject = `[${name}, ${environment}] ${record.job_name}`;
  const when = `${record.scheduled_at ?? record.started_at} on ${record.host}`;
  if (record.outcome === 'PASS') return `${subject} recovered (${when})`;
  const detail = [record.reason, record.error_code, record.error].filter(Boolean).join(': ');
  return `${subject} is failing: ${detail} (${when})`;
}

/** Slack reads `<!channel>` as a mention, and its imitators read a bare `@channel`. */
function defuse(line: string): string {
  return line
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@\u200b')
    .replace(/\p{Cc}/gu, ' ');
}
