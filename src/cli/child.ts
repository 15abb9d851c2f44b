import { constants } from 'node:os';
import { execa } from 'execa';
import { SECOND } from '../time/duration.ts';
import type { Flags } from './command.ts';
import { printError } from './output.ts';

const FORWARDED = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;
const GRACE = 5 * SECOND;

/** Runs a command under a lock and gives its status as a shell would. If the lock is lost, it ends the command and throws. */
export async function runChild(
  { json }: Flags,
  [file = '', ...values]: string[],
  lost: AbortSignal,
): Promise<number> {
  lost.throwIfAborted();
  // In a group of its own, a script can be ended with all that it started. But that would take its terminal away.
  const detached = !process.stdin.isTTY;
  const child = execa(file, values, {
    stdio: ['inherit', json ? 2 : 'inherit', 'inherit'],
    detached,
    reject: false,
  });
  const send = (signal: NodeJS.Signals) => {
    try {
      if (child.pid) process.kill(detached ? -child.pid : child.pid, signal);
    } catch {
      // It has ended already.
    }
  };
  for (const signal of FORWARDED) process.on(signal, send);
  lost.addEventListener('abort', () => {
    send('SIGTERM');
    setTimeout(send, GRACE, 'SIGKILL');
  });

  const { exitCode, signal, code } = await child;
  if (lost.aborted) send('SIGKILL');
  lost.throwIfAborted();
  if (signal) return 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);
  if (exitCode === undefined)
    printError(`Cannot run ${file}: ${code === 'ENOENT' ? 'no such program' : code}.`);
  return exitCode ?? (code === 'ENOENT' ? 127 : 126);
}
