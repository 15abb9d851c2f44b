/** What a tick's ending means for the alerts. */
import { followStatus, type Post, type TickContext } from '../alerts/alerts.ts';
import { channelsOf, labelOf } from '../alerts/channel.ts';
import { asPlainText } from '../alerts/formats.ts';
import { announceHolidays } from '../alerts/holidays.ts';
import { retireChannel } from '../alerts/memory.ts';
import { readNews } from '../alerts/news.ts';
import { secretsOf } from '../env/env.ts';
import { messageOf } from '../errors/cause.ts';
import { speaksForStore } from '../health/deploy-findings.ts';
import { type Facts, hostFacts, readFacts } from '../health/facts.ts';
import { lanesOf } from '../manifest/manifest.ts';
import type { Inspection } from '../manifest/settings.ts';
import type { TickEnds } from '../store/host-files.ts';
import type { Store } from '../store/store.ts';
import { floorTo, HOUR, MINUTE } from '../time/duration.ts';
import { busyLanes, type RunEnding } from './ending.ts';

type Mail = (text: string) => Promise<void>;

/** `ends` is undefined after a manual run, and while the jobs are still running. */
export async function alert(mail: Mail, ending: RunEnding, ends: TickEnds | undefined, stop: AbortSignal) {
  const { store, startedAt, hasRuntimeDir } = ending;
  const inspection = latestConfig(ending);
  const now = Date.now();
  const host = !ends ? 'not-evaluated' : hasRuntimeDir ? 'remembers' : 'forgets';
  // A lane that this tick has just had is not overdue.
  const hadEveryLane = ends && !ends.failure && !stop.aborted;
  const lanes = hadEveryLane ? busyLanes(ending) : lanesOf(inspection.settings?.jobs ?? []);
  const look = async (): Promise<Omit<TickContext, 'host'>> => {
    // A tick that was refused leaves an older store as it is, and has only that refusal to alert.
    if (!store || store.older) return { facts: hostFacts(inspection, now) };
    const facts = await readFacts(inspection, store, now, lanes);
    if (speaksForStore(facts)) await writeNews(store, facts);
    // Read last: a recovery that the facts show must not be left for the next comparison to take for news.
    return { facts, shared: { store, news: await readNews(store.sql, startedAt, facts.rules) } };
  };
  const seen = await look().catch((error) => ({
    facts: { ...hostFacts(inspection, now), storeError: messageOf(error) },
  }));
  // Only a tick's output is mailed.
  const isUnread = ending.kind === 'manual';
  await followStatus(postOf(mail, { ...ending, inspection }, stop), {
    ...seen,
    facts: { ...seen.facts, ends },
    host,
    isUnread,
  });
}

/** A tick that has outlived an edit must not take back what later ticks have alerted under the new manifest. */
function latestConfig({ inspection: first, config }: RunEnding): Inspection {
  const latest = config();
  const isSameStore =
    latest.env.storeUrl === first.env.storeUrl && latest.site.runtimeDir === first.site.runtimeDir;
  return first.settings && latest.settings && isSameStore ? latest : first;
}

/** What an edit or an update has changed since the last tick. */
async function writeNews(store: Store, facts: Facts): Promise<void> {
  const { inspection, rules, alerted, now } = facts;
  if (!rules) return;
  const present = channelsOf(inspection).map(({ name }) => name);
  for (const name of alerted.channels.keys())
    if (!present.includes(name)) await retireChannel(store, name, now);
  await announceHolidays(store.sql, facts, rules);
}

function postOf(mail: Mail, { inspection: { site, env }, startedAt }: RunEnding, stop: AbortSignal): Post {
  return async (text, findings, channel) => {
    const { name, url, format } = channel;
    if (!url) return mail(asPlainText(text, format));
    const { postAlert } = await import('../alerts/post.ts');
    try {
      await postAlert({ ...channel, url }, { ...site, text, findings }, secretsOf(env), stop);
    } catch (error) {
      // A webhook that has been revoked cannot say so itself. The message still waits for it.
      const isOnTheHour = floorTo(startedAt, MINUTE) % HOUR === 0;
      if (isOnTheHour)
        await mail(`This alert was not taken by ${labelOf(name)}:\n${asPlainText(text, format)}`);
      throw error;
    }
  };
}
