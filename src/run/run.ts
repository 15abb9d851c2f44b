/** One life of a tick or of a manual run, for whoever starts one. However it goes, it reaches its ending. */

import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import type { OnPlanned } from '../backfill/backfill.ts';
import type { Backfill } from '../backfill/slots.ts';
import { prepareRuntimeDir } from '../env/runtime-dir.ts';
import { findJob } from '../manifest/manifest.ts';
import { paramsToSend } from '../manifest/params.ts';
import { ConfigError } from '../manifest/problem.ts';
import { type Inspection, settingsOf } from '../manifest/settings.ts';
import { type Entry, eventAt } from '../record/events.ts';
import { openStore } from '../store/open.ts';
import type { Access, Progress, Store } from '../store/store.ts';
import { noteTick } from '../store/tables/ticks.ts';
import { createDispatcher, failureAt } from '../tick/dispatcher.ts';
import type { ManualRun } from '../tick/manual.ts';
import { type Rounds, runTick, startOfTick } from '../tick/tick.ts';
import { systemClock } from '../time/clock.ts';
import { afterTick, duringTick } from './after-tick.ts';
import { noteStart, type RunEnding } from './ending.ts';
import { openLog } from './log.ts';

export type Work =
  | { kind: 'tick'; rounds: Rounds }
  | ({ kind: 'manual' } & ManualRun)
  | { kind: 'backfill'; backfill: Backfill; onPlanned: OnPlanned };

export interface RunRequest {
  work: Work;
  /** Gives the current configuration. */
  config(): Inspection;
  /** Whether the runtime directory was named outright, and so is right even without a manifest. */
  isRuntimeDirNamed: boolean;
  /** A store that the caller keeps open. Without it, one is opened and closed. */
  borrowStore?(): Promise<Store>;
  /** How long to wait for a lane's lock. */
  wait: number;
  stop: AbortSignal;
  /** Hears of each entry as it is logged. */
  show(entry: Entry): void;
  /** Hears of a log that cannot be written. */
  warn(message: string): void;
  /** Hears how the migration of an older store goes. */
  onProgress?(progress: Progress): void;
  /** Hears what a backfill is waiting for. */
  onWaiting?(what: string): void;
}

/** Gives what happened. It throws what kept the work from being done, once that has been logged and alerted. */
export async function run(request: RunRequest): Promise<Entry[]> {
  const { work, config, borrowStore, stop } = request;
  const inspection = config();
  const log = openLog(inspection.site, request.warn);
  const report = (entry: Entry) => {
    request.show(entry);
    return log(entry);
  };
  const open =
    borrowStore ?? (() => openStore({ ...inspection, upgrade: request }, accessFor(work, inspection)));

  const ending: RunEnding = {
    kind: work.kind === 'tick' ? 'tick' : 'manual',
    startedAt: work.kind === 'tick' ? startOfTick(work.rounds, Date.now()) : Date.now(),
    inspection,
    config,
    hasRuntimeDir: false,
    entries: [],
    store: undefined,
    error: undefined,
  };
  const endWatch = duringTick(ending, stop, report);
  try {
    const settings = settingsOf(inspection);
    if (work.kind === 'manual')
      for (const name of work.names) paramsToSend(findJob(settings, name), work.params);
    ending.store = await open();
    ending.hasRuntimeDir = true;
    if (work.kind === 'tick') noteStart(inspection.site, ending.startedAt);
    await doWork(request, ending.store, (entry) => {
      ending.entries.push(entry);
      return report(entry);
    });
  } catch (error) {
    ending.error = error;
    // A mistyped path must not leave a runtime directory wherever the user stands.
    if (work.kind === 'tick' && (existsSync(inspection.site.manifestPath) || request.isRuntimeDirNamed)) {
      // The error in hand is the one to report, not one from here.
      await leaveTrace(ending, log, open).catch(() => {});
    }
  }

  await Promise.all([endWatch(), afterTick(ending, stop, report)]);
  if (!borrowStore) await ending.store?.sql.close();
  if (ending.error) throw ending.error;
  return ending.entries;
}

/** Only a tick migrates an older store, and only with a manifest that this release accepts. */
export function accessFor({ kind }: Pick<Work, 'kind'>, { settings }: Inspection): Access {
  if (!settings) return 'control';
  return kind === 'tick' ? 'upgrade' : 'write';
}

async function doWork(
  { work, config, wait, stop, onWaiting }: RunRequest,
  store: Store,
  onEntry: (entry: Entry) => Promise<void>,
) {
  const settings = () => settingsOf(config());
  const { timezone } = settings().site;
  const dispatcher = createDispatcher({ settings, store, clock: systemClock, wait, stop, onEntry });
  if (work.kind === 'tick') return runTick(dispatcher, work.rounds);
  if (work.kind === 'backfill')
    return (await import('../backfill/backfill.ts')).runBackfill(
      dispatcher,
      work.backfill,
      work.onPlanned,
      onWaiting,
    );
  await (await import('../tick/manual.ts')).runManually(dispatcher, work);
  if (stop.aborted && dispatcher.entries.length < work.names.length) {
    await dispatcher.report(eventAt(Date.now(), timezone, 'error', 'Stopped before every job had run.'));
  }
}

/** So that the log, `status` and `explain` can tell why nothing ran. */
async function leaveTrace(
  ending: RunEnding,
  log: (entry: Entry) => Promise<void>,
  open: () => Promise<Store>,
) {
  const { inspection, error } = ending;
  prepareRuntimeDir(inspection.site);
  ending.hasRuntimeDir = true;
  await log(failureAt(Date.now(), inspection.site.timezone, error));
  if (!(error instanceof ConfigError)) return;
  ending.store ??= await open();
  await noteTick(ending.store.sql, { at: ending.startedAt, host: hostname(), refusal: error.message });
}
