import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { originsOf, waitForApi, whyUnreachable } from '../../call/listening.ts';
import { InputError } from '../../errors/expected.ts';
import { ConfigError } from '../../manifest/problem.ts';
import { inspect } from '../../manifest/settings.ts';
import { isRecord } from '../../record/events.ts';
import { type Listener, stayResident } from '../../run/resident.ts';
import { needApiToken } from '../../server/access.ts';
import { formatDuration, parseWait } from '../../time/duration.ts';
import { action, define, parseFlag } from '../command.ts';
import { showEvent } from '../dispatching.ts';
import { stopSignal } from '../exit.ts';
import { announced } from '../load.ts';
import { printError, printFailure, printJson, printWarning } from '../output.ts';
import { serverProcess } from '../server-process.ts';
import { parseBinding, type ServeFlags, withServeFlags } from '../serving.ts';

type Flags = ServeFlags & { serve?: boolean; waitForApi?: string };

/** V8's defaults are for a busy server. Its growing heap and its optimizing compiler would double our memory. */
const SMALL_AND_STEADY = ['--semi-space-growth-factor=1', '--optimize-for-size', '--no-opt'];

/** Above this many jobs, V8's defaults are worth their memory: they make a tick much quicker. */
const LARGE_MANIFEST = 500;

export function register(program: Command): void {
  const summary = 'Stay in the foreground and tick every minute, in place of the crontab line.';
  withServeFlags(
    define(program, 'run', summary, 'run', 'run --serve --port 8787')
      .option('--serve', 'serve the operations API and the console too')
      .option(
        '--wait-for-api <duration>',
        'before the first tick, wait this long at most for the API to listen',
      ),
  )
    .allowExcessArguments()
    .action(function (this: Command) {
      if (this.args.length > 0)
        throw new InputError('`dispatch run` takes no job. To run one now, use `dispatch --job NAME`.');
      return action(run).call(this);
    });
}

async function run(flags: Flags): Promise<void> {
  const stop = stopSignal();
  const { origins, isSmall } = await readAtStart(flags);
  await letApiStart(flags, origins, stop);
  if (stop.aborted) return;
  const server = flags.serve ? serverProcess(flags) : undefined;
  if (isSmall) for (const flag of SMALL_AND_STEADY) setFlagsFromString(flag);
  const listener: Listener = {
    announce: announced,
    ready: (storeId) => server?.ensure(storeId),
    show: (entry) => (isRecord(entry) ? printJson(entry) : showEvent(entry)),
    warn: printWarning,
    onProgress: ({ message }) => printError(message),
    fail: printFailure,
  };
  await Promise.all([stayResident(flags, listener, stop), once(stop, 'abort').then(() => server?.stop())]);
}

/** An API that starts beside the dispatcher is not down. One that has not come by the end is, and the tick says so. */
async function letApiStart(flags: Flags, origins: string[], stop: AbortSignal): Promise<void> {
  const wait = parseFlag('--wait-for-api', flags.waitForApi, parseWait);
  if (wait === undefined) return;
  const cause = await whyUnreachable(origins);
  if (!cause) return;
  printError(`Waiting up to ${formatDuration(wait)} for the API: ${cause}.`);
  await waitForApi(origins, wait, stop);
}

/** It refuses only what is wrong with the command itself. Anything else may be mended while `dispatch run` runs. */
async function readAtStart(flags: Flags): Promise<{ origins: string[]; isSmall: boolean }> {
  if (!flags.serve && (flags.port ?? flags.host ?? flags.allowHost) !== undefined)
    throw new InputError('--port, --host and --allow-host need --serve.');
  parseBinding(flags);
  const { site, settings, problems } = inspect(flags, 'operates');
  if (!existsSync(site.manifestPath) && flags.runtimeDir === undefined) throw new ConfigError(problems);
  if (flags.serve && settings) await needApiToken(settings);
  return {
    origins: settings ? originsOf(settings) : [],
    isSmall: (settings?.jobs.length ?? 0) <= LARGE_MANIFEST,
  };
}
