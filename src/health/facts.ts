import { messageOf } from '../errors/cause.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import { lanesOf } from '../manifest/manifest.ts';
import type { Inspection } from '../manifest/settings.ts';
import type { Rules } from '../plan/rules.ts';
import { type Controls, NO_CONTROLS } from '../record/controls.ts';
import type { Host } from '../record/host.ts';
import type { JobState, MissedRecord } from '../record/job-state.ts';
import { NOTHING_TOLD, type Told } from '../record/told.ts';
import { readHostFile, type TickEnds } from '../store/host-files.ts';
import { VanishedStoreError } from '../store/identity.ts';
import type { Holder, Store } from '../store/store.ts';
import { type Ack, readAcks } from '../store/tables/acks.ts';
import { readTold } from '../store/tables/alerts.ts';
import { readControls } from '../store/tables/controls.ts';
import { readStates } from '../store/tables/cursors.ts';
import { readSyncState, type SyncState } from '../store/tables/holidays.ts';
import { readHosts } from '../store/tables/hosts.ts';
import { readLatestMissed, withEarlierMissed } from '../store/tables/missed.ts';
import { readNotices, type StoredNotice } from '../store/tables/notices.ts';
import { type OpenCall, openCalls } from '../store/tables/pending.ts';
import { type JobResult, readResults } from '../store/tables/results.ts';
import { type LastTick, lastTick } from '../store/tables/ticks.ts';
import { readRules } from '../tick/read-rules.ts';
import { HOUR, MINUTE } from '../time/duration.ts';
import { lastRunAt } from './trouble.ts';

/** All that health is judged from. The maps are by job id, but for `holders`, which is by lane. */
export interface Facts {
  inspection: Inspection;
  now: number;
  ends: TickEnds | undefined;
  told: { host: Told | undefined; store: Told };
  /** When it is set, what follows is empty. */
  storeError?: string;
  tick?: LastTick | undefined;
  sync?: SyncState | undefined;
  controls: Controls;
  /** Undefined while the manifest is refused. */
  rules?: Rules | undefined;
  results: Map<string, JobResult>;
  /** Each job's latest. */
  missed: Map<string, MissedRecord>;
  acks: Map<string, Ack>;
  calls: OpenCall[];
  holders: Map<string, Holder>;
  hosts: Host[];
  /** Those of the last 12 hours. */
  notices: StoredNotice[];
  states?: Map<string, JobState> | undefined;
}

/** A store that fails is a fact too. `lend` gives the store to its argument. */
export async function gatherFacts(
  inspection: Inspection,
  lend: (use: (store: Store) => Promise<Facts>) => Promise<Facts>,
  now: number,
  wanted: 'findings' | 'metrics' = 'metrics',
): Promise<Facts> {
  const lanes = lanesOf(inspection.settings?.jobs ?? []);
  try {
    return await lend(async (store) => ({
      ...(await withWholeLosses(store, await readFacts(inspection, store, now, lanes))),
      // Only a metric needs them. If they are damaged, the ticks fail, and that is the finding.
      states: wanted === 'metrics' ? await readStates(store.sql, now).catch(() => undefined) : undefined,
    }));
  } catch (error) {
    const isBadUsage = error instanceof InputError && !(error instanceof VanishedStoreError);
    if (!(error instanceof ExpectedError) || isBadUsage) throw error;
    return { ...hostFacts(inspection, now), storeError: messageOf(error) };
  }
}

/** For a person, a loss is all that a job has missed since it ran. A tick does without, since it tells each as it comes. */
async function withWholeLosses({ sql }: Store, facts: Facts): Promise<Facts> {
  const missed = new Map(facts.missed);
  for (const [id, latest] of missed) {
    const ranAt = lastRunAt(facts.results.get(id), facts.now);
    if (latest.slot.due > ranAt) missed.set(id, await withEarlierMissed(sql, latest, ranAt));
  }
  return { ...facts, missed };
}

/** What can be known without the store. */
export function hostFacts(inspection: Inspection, now: number): Facts {
  const { site } = inspection;
  return {
    inspection,
    now,
    ends: readHostFile(site, 'ticks.json'),
    told: { host: readHostFile(site, 'alerts.json'), store: NOTHING_TOLD },
    controls: NO_CONTROLS,
    hosts: [],
    notices: [],
    ...{ results: new Map(), missed: new Map(), acks: new Map(), calls: [], holders: new Map() },
  };
}

/** `lanes` are those that may be held. Asking starts a process for each. */
export async function readFacts(
  inspection: Inspection,
  { sql, holderOf }: Store,
  now: number,
  lanes: string[],
): Promise<Facts> {
  // What was told is read first, so that it is never compared with facts that are older than it.
  const host = hostFacts(inspection, now);
  const told = { ...host.told, store: await readTold(sql) };
  const holders = new Map<string, Holder>();
  for (const lane of lanes) {
    const holder = await holderOf(lane);
    if (holder) holders.set(lane, holder);
  }
  const rules = inspection.settings && (await readRules(sql, inspection.settings, now));
  return {
    ...host,
    told,
    rules,
    // Another host's clock may be a little ahead.
    tick: await lastTick(sql, now + MINUTE),
    sync: await readSyncState(sql),
    controls: rules?.controls ?? (await readControls(sql)),
    calls: await openCalls(sql),
    results: await readResults(sql),
    missed: await readLatestMissed(sql, now),
    acks: await readAcks(sql),
    holders,
    hosts: await readHosts(sql),
    notices: await readNotices(sql, now - 12 * HOUR),
  };
}
