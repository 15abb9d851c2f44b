/** What each channel has been alerted of. Each has a row of `dispatch_meta`, which is written under its own lock. */
import { type AlertState, type DaysSeen, DEFAULT_CHANNEL, NO_ALERTS } from '../../record/alerts.ts';
import type { Queries } from '../engine/sql.ts';
import { deleteMeta, readJsonMeta, writeJsonMeta } from './meta.ts';

/** By channel. It may hold a channel that has left the manifest. */
export async function readAlertStates(queries: Queries): Promise<Map<string, AlertState>> {
  const rows = await queries.all<{ name: string; value: string }>(
    "SELECT name, value FROM dispatch_meta WHERE name LIKE 'alerts%'",
  );
  return new Map(rows.map(({ name, value }) => [name.split(':')[1] ?? DEFAULT_CHANNEL, JSON.parse(value)]));
}

export async function readAlertState(queries: Queries, channel: string): Promise<AlertState> {
  return (await readJsonMeta<AlertState>(queries, keyOf(channel))) ?? NO_ALERTS;
}

export function writeAlertState(queries: Queries, channel: string, state: AlertState): Promise<void> {
  return writeJsonMeta(queries, keyOf(channel), state);
}

export function deleteAlertState(queries: Queries, channel: string): Promise<void> {
  return deleteMeta(queries, keyOf(channel));
}

/** False if another tick has replaced `before` meanwhile. */
export async function replaceDaysSeen(
  tx: Queries,
  before: DaysSeen | undefined,
  after: DaysSeen,
): Promise<boolean> {
  if (!before) return writeJsonMeta(tx, 'days_off', after).then(() => true);
  const text = "UPDATE dispatch_meta SET value = ? WHERE name = 'days_off' AND value = ?";
  return (await tx.run(text, JSON.stringify(after), JSON.stringify(before))).changes > 0;
}

function keyOf(channel: string): 'alerts' | `alerts:${string}` {
  return channel === DEFAULT_CHANNEL ? 'alerts' : `alerts:${channel}`;
}
