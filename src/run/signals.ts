/** What a tick's ending means for the alerts and for the heartbeat. */

import { followStatus, type TickContext } from '../alerts/alerts.ts';
import { channelOf, type Mail } from '../alerts/channel.ts';
import { readNews } from '../alerts/news.ts';
import { messageOf } from '../errors/cause.ts';
import { hostFacts, readFacts } from '../health/facts.ts';
import { checkLocks } from '../health/lock-findings.ts';
import { lanesOf } from '../manifest/manifest.ts';
import { isRecord } from '../record/events.ts';
import { readHostFile, type TickEnds, tryWriteHostFile } from '../store/host-files.ts';
import { HOLD } from '../store/locks/hold.ts';
import { MINUTE } from '../time/duration.ts';
import { eventsOf, type RunEnding } from './ending.ts';

const FAILS_FOR = 5 * MINUTE;

/** `ends` is undefined after a manual run. */
export async function alert(mail: Mail, ending: RunEnding, ends: TickEnds | undefined, stop: AbortSignal) {
  const { inspection, store, startedAt, hasRuntimeDir } = ending;
  const now = Date.now();
  const host = !ends ? 'not-evaluated' : hasRuntimeDir ? 'remembers' : 'forgets';
  // A lane that this tick has just had is not overdue.
  const hadEveryLane = ends && !ends.failure && !stop.aborted;
  const lanes = hadEveryLane ? busyLanes(ending) : lanesOf(inspection.settings?.jobs ?? []);
  const look = async (): Promise<Omit<TickContext, 'host'>> => {
    // A tick that was refused leaves an older store as it is, and has only that refusal to alert.
    if (!store || store.older) return { facts: hostFacts(inspection, now) };
    const facts = await readFacts(inspection, store, now, lanes);
    // Read last: a recovery that the facts show must not be left for the next comparison to take for news.
    return { facts, shared: { store, news: await readNews(store.sql, startedAt, facts.rules) } };
  };
  const seen = await look().catch((error) => ({
    facts: { ...hostFacts(inspection, now), storeError: messageOf(error) },
  }));
  const post = channelOf(inspection.env.alertUrl, mail, startedAt);
  await followStatus(post, { ...seen, facts: { ...seen.facts, ends }, host });
}

export async function beat(address: string, ending: RunEnding): Promise<void> {
  const { sendHeartbeat } = await import('../alerts/heartbeat.ts');
  const hasFailed =
    Boolean(ending.error) ||
    ending.entries.some((entry) => isRecord(entry) && entry.outcome === 'FAIL') ||
    eventsOf(ending, 'manifest-refused', 'error').length > 0 ||
    (await isKeptOut(ending).catch(() => true));
  await sendHeartbeat(address, isFailing(ending, hasFailed, Date.now()) ? 'failed' : 'passed');
}

/** A monitor with retries would take one failure between two successes for a glitch, and notify nobody. */
function isFailing(
  { inspection: { site }, hasRuntimeDir }: RunEnding,
  hasFailed: boolean,
  now: number,
): boolean {
  if (!hasRuntimeDir) return hasFailed;
  if (hasFailed) tryWriteHostFile(site, 'heartbeat.json', { failedAt: now });
  // A failure that lies far ahead of a clock that was set back is over.
  return hasFailed || Math.abs(now - (readHostFile(site, 'heartbeat.json')?.failedAt ?? 0)) < FAILS_FOR;
}

/** Waiting behind `hold`, or behind a call that is within its time-out, is how a lane is meant to work. */
async function isKeptOut(ending: RunEnding): Promise<boolean> {
  const { inspection, store } = ending;
  const lanes = busyLanes(ending);
  if (!store || lanes.length === 0) return false;
  const facts = await readFacts(inspection, store, Date.now(), lanes);
  const overdue = facts.rules ? [...checkLocks(facts, facts.rules)].map(({ subject }) => subject) : lanes;
  return [...facts.holders].some(
    ([lane, { pid, purpose }]) => !pid || (purpose !== HOLD && overdue.includes(lane)),
  );
}

function busyLanes(ending: RunEnding): string[] {
  return eventsOf(ending, 'lock-busy').flatMap(({ lane }) => lane ?? []);
}
