import { BusyError, InputError } from '../errors/expected.ts';
import { systemClock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { flushed } from './output.ts';

export const EXIT = { done: 0, failed: 1, usage: 2, skipped: 3, busy: 75 } as const;

const PRECEDENCE: number[] = [EXIT.usage, EXIT.failed, EXIT.busy, EXIT.skipped];

/** How long a process that was asked to stop waits for its output to be read. */
const LAST_OUTPUT = SECOND;

const stop = new AbortController();
const stopped = new Promise((resolve) => stop.signal.addEventListener('abort', resolve));

export function exitCodeOf(error: unknown): number {
  if (error instanceof InputError) return EXIT.usage;
  return error instanceof BusyError ? EXIT.busy : EXIT.failed;
}

/** A socket to a server that has stopped answering must not keep a tick alive. */
export async function exit(): Promise<never> {
  await Promise.race([flushed(), stopped.then(() => systemClock.sleep(LAST_OUTPUT))]);
  process.exit();
}

export function gravest(codes: number[]): number {
  return PRECEDENCE.find((code) => codes.includes(code)) ?? EXIT.done;
}

/** Aborts on SIGTERM, SIGINT or SIGHUP, which then no longer end the process by themselves, or when `input` ends. */
export function stopSignal(input?: NodeJS.ReadStream): AbortSignal {
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => stop.abort());
  input?.on('close', () => stop.abort());
  return stop.signal;
}
