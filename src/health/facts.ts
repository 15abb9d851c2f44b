import { lanesOf } from '../config/manifest.ts';
import type { Inspection } from '../config/settings.ts';
import { messageOf } from '../errors/cause.ts';
import { ExpectedError, InputError } from '../errors/expected.ts';
import type { Rules } from '../plan/rules.ts';
import { type Controls, NO_CONTROLS } from '../record/controls.ts';
import type { Holder, Store } from '../store/store.ts';
import { readControls } from '../store/tables/controls.ts';
import { readSyncState, type SyncState } from '../store/tables/holidays.ts';
import type { OpenCall } from '../store/tables/pending.ts';
import { openCalls } from '../store/tables/pending.ts';
import { type JobResult, readResults } from '../store/tables/results.ts';
import { lastTick, type TickRow } from '../store/tables/ticks.ts';
import { readRules } from '../tick/read-rules.ts';
import { MINUTE } from '../time/duration.ts';

/** All that health is judged from. */
export interface Facts {
  inspection: Inspection;
  now: number;
  /** When it is set, what follows is empty. */
  storeError?: string;
  tick?: TickRow | undefined;
  sync?: SyncState | undefined;
  controls: Controls;
  /** Undefined while the manifest is refused. */
  rules?: Rules | undefined;
  results: Map<string, JobResult>;
  calls: OpenCall[];
  holders: Map<string, Holder>;
}

/** A store that fails is a fact too. `lend` gives the store to its argument. */
export async function gatherFacts(
  inspection: Inspection,
  lend: (use: (store: Store) => Promise<Facts>) => Promise<Facts>,
  now: number,
): Promise<Facts> {
  try {
    return await lend((store) => readFacts(inspection, store, now));
  } catch (error) {
    if (!(error instanceof ExpectedError) || error instanceof InputError) throw error;
    const nothing = { controls: NO_CONTROLS, results: new Map(), calls: [], holders: new Map() };
    return { inspection, now, storeError: messageOf(error), ...nothing };
  }
}

async function readFacts(inspection: Inspection, { sql, holderOf }: Store, now: number): Promise<Facts> {
  const holders = new Map<string, Holder>();
  for (const lane of lanesOf(inspection.settings?.jobs ?? [])) {
    const holder = await holderOf(lane);
    if (holder) holders.set(lane, holder);
  }
  const rules = inspection.settings && (await readRules(sql, inspection.settings, now));
  return {
    inspection,
    now,
    rules,
    // Another host's clock may be a little ahead.
    tick: await lastTick(sql, now + MINUTE),
    sync: await readSyncState(sql),
    controls: rules?.controls ?? (await readControls(sql)),
    calls: await openCalls(sql),
    results: await readResults(sql),
    holders,
  };
}
