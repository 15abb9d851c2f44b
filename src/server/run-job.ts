import { followConfig } from '../config/follow.ts';
import { BusyError, ExpectedError } from '../errors/expected.ts';
import { isRecord } from '../record/events.ts';
import type { RecordJson } from '../record/json.ts';
import { run } from '../run/run.ts';
import { SECOND } from '../time/duration.ts';
import type { Context } from './route.ts';

/** Shorter than the CLI's, since someone is looking at a button. */
const WAIT = 10 * SECOND;

/** It never falls back on the last valid manifest: when the configuration is in doubt, nothing runs. */
export async function runJob(
  { state, snapshot }: Context,
  name: string,
  force: boolean,
): Promise<RecordJson> {
  const entries = await run({
    work: { kind: 'manual', names: [name], force },
    config: followConfig(state.locations, 'calls'),
    isRuntimeDirNamed: true,
    borrowStore: async () => (await snapshot.open).store,
    wait: WAIT,
    // A signal of its own, so that the run's listeners do not pile up on the server's.
    stop: AbortSignal.any([state.stop]),
    show: () => {},
    warn: state.warn,
  });
  const last = entries.at(-1);
  if (last && isRecord(last) && last.trigger === 'manual') return last;
  if (last && !isRecord(last) && last.event === 'lock-busy') throw new BusyError(last.message);
  throw new ExpectedError('The server is stopping, so the job was not run.');
}
