import { followConfig } from '../config/follow.ts';
import { settingsOf } from '../config/settings.ts';
import { BusyError, ExpectedError } from '../errors/expected.ts';
import type { RunRecord } from '../record/record.ts';
import { sendAlerts } from '../run/after-tick.ts';
import { openLog } from '../run/log.ts';
import { createDispatcher, isRecord } from '../tick/dispatcher.ts';
import { runManually } from '../tick/manual.ts';
import { systemClock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import type { Context } from './route.ts';

/** Shorter than the CLI's, since someone is looking at a button. */
const WAIT = 10 * SECOND;

/** It never falls back on the last valid manifest: when the configuration is in doubt, nothing runs. */
export async function runJob({ state, snapshot }: Context, name: string, force: boolean): Promise<RunRecord> {
  const config = followConfig(state.locations, 'calls');
  const settings = () => settingsOf(config());
  const { store } = await snapshot.open;
  const started = settings();
  const log = openLog(started.site, state.warn);
  // A signal of its own, so that the run's listeners do not pile up on the server's.
  const stop = AbortSignal.any([state.stop]);
  const dispatcher = createDispatcher({
    settings,
    store,
    clock: systemClock,
    wait: WAIT,
    stop,
    onEntry: log,
  });
  await runManually(dispatcher, { names: [name], force });
  await sendAlerts(started, store.sql, log);

  const last = dispatcher.entries.at(-1);
  if (last && !isRecord(last)) throw new BusyError(last.message);
  if (last?.trigger !== 'manual') throw new ExpectedError('The server is stopping, so the job was not run.');
  return last;
}
