import { once } from 'node:events';
import type { Command } from 'commander';
import { followConfig } from '../../config/follow.ts';
import { startServer } from '../../server/server.ts';
import { action, define, type Flags, parseNumber } from '../command.ts';
import { stopSignal } from '../exit.ts';
import { announced } from '../load.ts';
import { answer, printWarning } from '../output.ts';

export function register(program: Command): void {
  define(
    program,
    'serve',
    'Serve the operations API and the console on loopback. Ticks never need it.',
    'serve --port 8787',
  )
    .option('--port <n>', 'the port, or 0 for a free one', '8787')
    .action(action(serve));
}

async function serve(flags: Flags & { port: string }): Promise<void> {
  const port = parseNumber('--port', flags.port, 0, 65_535);
  const config = followConfig(flags, 'operates');
  announced(config());
  const stop = stopSignal();
  const stopped = once(stop, 'abort');
  const { url, close } = await startServer({ locations: flags, config, stop, warn: printWarning }, port);
  answer(flags, { url }, () => [`Serving on ${url}. Sign in with DISPATCH_API_TOKEN.`]);
  await stopped;
  await close();
}
