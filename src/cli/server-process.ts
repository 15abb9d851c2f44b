/** The server of `run --serve`. It is a process of its own, so that no flood of requests can make a job late. */
import { type ChildProcess, spawn } from 'node:child_process';
import { setPriority } from 'node:os';
import { messageOf } from '../errors/cause.ts';
import { printWarning } from './output.ts';
import type { ServeFlags } from './serving.ts';

const NICENESS = 10;

export function serverProcess({ manifest, env, runtimeDir, host, port, allowHost = [] }: ServeFlags) {
  const flags = [
    ...Object.entries({ manifest, env, 'runtime-dir': runtimeDir, host, port }),
    ...allowHost.map((name) => ['allow-host', name]),
  ].flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}=${value}`]));
  let server: { child: ChildProcess; closed: Promise<void> } | undefined;
  let isStopping = false;

  return {
    /** Starts it unless it is running. */
    ensure(storeId: string): void {
      if (server || isStopping) return;
      const words = [...process.execArgv, process.argv[1] ?? '', 'serve', '--attached', ...flags];
      const child = spawn(process.execPath, words, {
        // Standard output is for records alone.
        stdio: ['pipe', 2, 2],
        env: { ...process.env, DISPATCH_STORE_ID: storeId },
      });
      child.on('error', (error) => printWarning(`the server cannot be started: ${messageOf(error)}`));
      const closed = new Promise<void>((resolve) =>
        child.on('close', (code) => {
          server = undefined;
          if (code !== 0) printWarning('the server has ended. Ticks go on, and the next starts it again.');
          resolve();
        }),
      );
      server = { child, closed };
      lowerPriority(child);
    },
    async stop(): Promise<void> {
      isStopping = true;
      server?.child.stdin?.destroy();
      await server?.closed;
    },
  };
}

function lowerPriority({ pid }: ChildProcess): void {
  try {
    if (pid) setPriority(pid, NICENESS);
  } catch {
    // The child has inherited an even lower priority, which only root could raise.
  }
}
