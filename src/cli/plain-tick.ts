/** The entry of a tick as cron starts it. Its bundle has no other command, and no command-line parser. */
import { parseWait } from '../time/duration.ts';
import { dispatch, type RunFlags, TICK_WAIT } from './dispatching.ts';
import { exit, exitCodeOf } from './exit.ts';
import { printFailure } from './output.ts';

export async function main(flags: RunFlags): Promise<never> {
  try {
    process.exitCode = await dispatch(flags, parseWait(TICK_WAIT), undefined);
  } catch (error) {
    printFailure(error);
    process.exitCode = exitCodeOf(error);
  }
  return exit();
}
