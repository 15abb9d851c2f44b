/** What a tick's ending means for the heartbeat. */
import { sendHeartbeat } from '../alerts/heartbeat.ts';
import { readFacts } from '../health/facts.ts';
import { checkLocks } from '../health/lock-findings.ts';
import { isRecord } from '../record/events.ts';
import { readHostFile, tryWriteHostFile } from '../store/host-files.ts';
import { HOLD } from '../store/locks/hold.ts';
import { MINUTE } from '../time/duration.ts';
import { busyLanes, eventsOf, type RunEnding } from './ending.ts';

const FAILS_FOR = 5 * MINUTE;

export async function sendHeartbeatOf(address: string, ending: RunEnding): Promise<void> {
  const hasFailed =
    Boolean(ending.error) ||
    ending.entries.some((entry) => isRecord(entry) && entry.outcome === 'FAIL') ||
    eventsOf(ending, 'manifest-refused', 'error').length > 0 ||
    (await isLaneStuck(ending).catch(() => true));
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
async function isLaneStuck(ending: RunEnding): Promise<boolean> {
  const { inspection, store } = ending;
  const lanes = busyLanes(ending);
  if (!store || lanes.length === 0) return false;
  const facts = await readFacts(inspection, store, Date.now(), lanes);
  const overdue = facts.rules ? [...checkLocks(facts, facts.rules)].map(({ subject }) => subject) : lanes;
  return [...facts.holders].some(
    ([lane, { pid, purpose }]) => !pid || (purpose !== HOLD && overdue.includes(lane)),
  );
}
