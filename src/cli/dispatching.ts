/** A tick or a manual run, from the configuration to the exit code. */
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { followConfig } from '../config/follow.ts';
import { findJob } from '../config/manifest.ts';
import { ConfigError } from '../config/problem.ts';
import { prepareRuntimeDir } from '../config/runtime-dir.ts';
import { type Inspection, settingsOf } from '../config/settings.ts';
import { ping, refreshCalendar, sendAlerts } from '../run/after-tick.ts';
import { openLog } from '../run/log.ts';
import { withStore } from '../store/open.ts';
import { noteTick } from '../store/tables/ticks.ts';
import {
  createDispatcher,
  type Entry,
  eventAt,
  failureAt,
  isRecord,
  type TickEvent,
} from '../tick/dispatcher.ts';
import { type ManualRun, runManually } from '../tick/manual.ts';
import { runTick } from '../tick/tick.ts';
import { systemClock } from '../time/clock.ts';
import type { Flags } from './command.ts';
import { EXIT, gravest, stopSignal } from './exit.ts';
import { announced } from './load.ts';
import { print, printError, printJson, printWarning } from './output.ts';
import { recordLine } from './wording.ts';

export interface RunFlags extends Flags {
  once?: boolean;
  quiet?: boolean;
}

const EVENT_CODES: Partial<Record<TickEvent['event'], number>> = {
  'manifest-refused': EXIT.usage,
  error: EXIT.failed,
  'lock-busy': EXIT.busy,
};

export async function dispatch(
  flags: RunFlags,
  wait: number,
  manual: ManualRun | undefined,
): Promise<number> {
  const stop = stopSignal();
  const config = followConfig(flags, 'calls');
  const inspection = announced(config());
  const log = openLog(inspection.site, printWarning);
  const report = (entry: Entry) => {
    show(flags, entry);
    return log(entry);
  };
  const heartbeat = async (tick: 'passed' | 'failed') =>
    manual ? undefined : ping(inspection, tick, report);

  try {
    const settings = settingsOf(inspection);
    for (const name of manual?.names ?? []) findJob(settings, name);
    return await withStore(settings, 'write', async (store) => {
      const options = {
        settings: () => settingsOf(config()),
        store,
        clock: systemClock,
        wait,
        stop,
        onEntry: report,
      };
      const dispatcher = createDispatcher(options);
      await (manual
        ? runManually(dispatcher, manual)
        : runTick(dispatcher, flags.once ? 'once' : 'for-the-minute'));

      const { entries } = dispatcher;
      if (manual && stop.aborted && entries.length < manual.names.length) {
        await dispatcher.report(
          eventAt(Date.now(), settings.site.timezone, 'error', 'Stopped before every job had run.'),
        );
      }
      const code = gravest(entries.map((entry) => codeOfEntry(entry)));
      await sendAlerts(settings, store.sql, report);
      await heartbeat(code === EXIT.done ? 'passed' : 'failed');
      if (!manual && !stop.aborted) await refreshCalendar(settings, store.sql, report);
      if (flags.json) printJson(entries.filter(isRecord));
      return code;
    });
  } catch (error) {
    if (!manual) await leaveTrace(flags, inspection, error);
    await heartbeat('failed');
    throw error;
  }
}

/** So that the log and `explain` can tell why nothing ran. The error in hand is the one to report, not one from here. */
async function leaveTrace(flags: Flags, inspection: Inspection, error: unknown): Promise<void> {
  const { site } = inspection;
  // A mistyped path must not leave a runtime directory wherever the user stands.
  if (!existsSync(site.manifestPath) && flags.runtimeDir === undefined) return;
  try {
    prepareRuntimeDir(site);
    await openLog(site, printWarning)(failureAt(Date.now(), site.timezone, error));
    if (!(error instanceof ConfigError)) return;
    const tick = { at: Date.now(), host: hostname(), refusal: error.message };
    await withStore(inspection, 'write', ({ sql }) => noteTick(sql, tick));
  } catch {}
}

function show({ json, quiet }: RunFlags, entry: Entry): void {
  if (isRecord(entry)) {
    if (!json && (!quiet || entry.outcome === 'FAIL')) print([recordLine(entry)]);
  } else if (EVENT_CODES[entry.event]) {
    printError(entry.message);
  } else if (!quiet && entry.event !== 'calendar-synced') {
    printWarning(entry.message);
  }
}

function codeOfEntry(entry: Entry): number {
  if (!isRecord(entry)) return EVENT_CODES[entry.event] ?? EXIT.done;
  if (entry.outcome === 'FAIL') return EXIT.failed;
  return entry.outcome === 'SKIP' && entry.trigger === 'manual' ? EXIT.skipped : EXIT.done;
}
